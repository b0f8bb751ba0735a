import concurrent.futures
import logging
import shutil
from pathlib import Path

import pytest

from ail.cli.main import main
from ail.errors import InputError
from ail.kernels import XLA, Backend, backend, build, choose, library
from tests.sweeps.pretend import pretending


@pytest.fixture
def cache(native, tmp_path, monkeypatch):
    """An empty cache, in a process that has not yet chosen."""
    monkeypatch.setenv("AIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(backend, "load", library.load.__wrapped__)
    monkeypatch.setattr("jax.ffi.register_ffi_target", lambda *_, **__: None)
    remembered = backend._native, backend._give_notice
    for function in remembered:
        function.cache_clear()
    yield tmp_path / "cache"
    for function in remembered:
        function.cache_clear()


def assert_falls_back(caplog, cause):
    with caplog.at_level(logging.WARNING):
        assert choose("auto", "auto", "cpu") == choose("auto", "float32", "cpu") == XLA
    (notice,) = caplog.messages
    assert cause in notice
    with pytest.raises(InputError, match=cause):
        choose("native", "auto", "cpu")


def test_one_build_serves_those_who_start_together_and_those_with_no_compiler(
    cache, native, monkeypatch
):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        paths = set(pool.map(build.built, [native.instructions] * 2))
    assert paths == set((cache / "kernels").iterdir())
    assert len(paths) == 1
    monkeypatch.setenv("PATH", "")
    assert choose("auto", "auto", "cpu") == choose("native", "float32", "cpu") == native


def test_no_compiler(cache, monkeypatch, caplog):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    assert_falls_back(caplog, "was not found")


def test_a_build_that_fails_leaves_nothing_behind(cache, monkeypatch, caplog):
    monkeypatch.setenv("CXX", "false")
    assert_falls_back(caplog, "could not compile")
    assert not list((cache / "kernels").iterdir())


def test_a_cache_that_cannot_be_written(cache, caplog):
    cache.write_text("a file, where a folder should be")
    assert_falls_back(caplog, "AIL_CACHE")


DAMAGE = {
    "cut short": lambda whole: whole[:16384],
    "empty": lambda whole: b"",
    "a block of zeros": lambda whole: whole[:8192] + bytes(4096) + whole[12288:],
    "one bit": lambda whole: whole[:-1] + bytes([whole[-1] ^ 1]),
}


@pytest.fixture
def damage(native, request):
    """Returns a whole library's bytes, and leaves a damaged copy in an otherwise empty cache."""
    whole = build.built(native.instructions)
    (folder := request.getfixturevalue("cache") / "kernels").mkdir(parents=True)

    def damage(kind):
        (folder / whole.name).write_bytes(DAMAGE[kind](whole.read_bytes()))
        return whole.read_bytes()

    return damage


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_library_is_built_again(kind, damage, native, monkeypatch, caplog):
    whole = damage(kind)
    monkeypatch.setattr(build, "_compile", lambda _, path: path.write_bytes(whole))
    assert build.built(native.instructions).read_bytes() == whole
    assert choose("auto", "auto", "cpu") == native
    assert not caplog.messages


def test_a_damaged_library_is_passed_over_where_there_is_no_compiler(damage, monkeypatch, caplog):
    damage("cut short")
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert_falls_back(caplog, "was not found")


def test_a_build_that_gives_wrong_numbers_is_not_used(cache, tmp_path, monkeypatch, caplog):
    wrong = tmp_path / "wrong.cc"
    wrong.write_text(build.SOURCE.read_text().replace("sum[i][j] += x", "sum[i][j] -= x"))
    monkeypatch.setattr(build, "SOURCE", wrong)
    assert_falls_back(caplog, "wrong numbers")


@pytest.mark.parametrize(
    ("machine", "features", "expected"),
    [
        ("x86_64", "sse2 avx", []),
        ("x86_64", "avx2 fma", ["avx2"]),
        ("x86_64", "avx2 fma avx512f avx512bw", ["avx512", "avx2"]),
        ("x86_64", "avx2 fma avx512f avx512bw avx512_bf16", ["avx512", "avx2", "avx512-bf16"]),
        ("aarch64", "asimd bf16", ["neon", "neon-bf16"]),
        ("arm64", "", ["neon"]),
        ("ppc64le", "", []),
    ],
)
def test_only_sets_that_the_processor_has_are_offered(monkeypatch, machine, features, expected):
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(build, "processor_features", lambda: frozenset(features.split()))
    assert build.runnable() == expected


def test_another_set_source_or_jaxlib_has_another_library(tmp_path, monkeypatch):
    names = {build.library_name(name) for name in build.SETS}
    (tmp_path / "other.cc").write_text("")
    monkeypatch.setattr(build, "SOURCE", tmp_path / "other.cc")
    names.add(build.library_name("avx2"))
    monkeypatch.setattr("importlib.metadata.version", lambda _: "0")
    names.add(build.library_name("avx2"))
    assert len(names) == len(build.SETS) + 2


def test_bfloat16_is_used_only_where_it_is_asked_for_and_the_processor_has_it(cache, monkeypatch):
    monkeypatch.setattr(backend, "load", lambda name: None)
    monkeypatch.setattr(backend, "runnable", lambda: ["avx512", "avx512-bf16"])
    assert choose("auto", "auto", "cpu") == Backend("native", "float32", "avx512")
    assert choose("auto", "bfloat16", "cpu") == Backend("native", "bfloat16", "avx512-bf16")
    with pytest.raises(InputError, match="needs the native kernels"):
        choose("xla", "bfloat16", "cpu")
    backend._native.cache_clear()
    monkeypatch.setattr(backend, "runnable", lambda: ["avx2"])
    with pytest.raises(InputError, match="no bfloat16 products"):
        choose("auto", "bfloat16", "cpu")


def test_xla_and_accelerators_build_nothing(cache):
    assert choose("xla", "auto", "cpu") == choose("auto", "auto", "gpu") == XLA
    assert choose("auto", "bfloat16", "tpu") == Backend("xla", "bfloat16")
    with pytest.raises(InputError, match="on a GPU"):
        choose("native", "auto", "gpu")
    assert not cache.exists()


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_set_of_this_architecture_compiles_without_a_warning(cache, monkeypatch, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("CXX", f"{compiler} -Wall -Wno-vla -Werror")
    machines = build.SETS[build.runnable()[0]].machines
    for name in [name for name, needs in build.SETS.items() if needs.machines == machines]:
        assert build.built(name).stat().st_size


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs/kernels.md").read_text()
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["gradient"]["params"]["output"]["bias"].tolist() == [128]


@pytest.mark.parametrize(("kernels", "notices"), [("auto", 1), ("xla", 0)])
def test_a_sweep_gives_the_notice_too(kernels, notices, cache, monkeypatch, capsys):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr("ail.sweeps.launch.find_executor", lambda _: pretending([]))
    monkeypatch.setattr("ail.analysis.report.write_report", lambda folder: folder)
    assert (
        main(["sweep", "quick", "--trials=1", f"--out={cache}-out", f"--set=kernels={kernels}"])
        == 0
    )
    assert capsys.readouterr().err.count("without the native kernels") == notices
