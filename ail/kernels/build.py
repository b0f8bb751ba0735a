"""Compiles the kernels for an instruction set, once for each cache."""

import hashlib
import importlib.metadata
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import jax

from ail.machine.host import cache_folder, processor_features

SOURCE = Path(__file__).with_name("kernels.cc")
# No flag may assume that numbers are finite, or name this processor rather than a set.
FLAGS = "-std=c++17 -O2 -ftree-vectorize -ffp-contract=fast -fno-math-errno -fno-exceptions"
FLAGS += " -fno-strict-aliasing -fvisibility=hidden -fPIC -pthread -fopenmp-simd"


class UnavailableError(Exception):
    """The kernels cannot be used here. The message gives the cause and the remedy."""


class InstructionSet(NamedTuple):
    """What a processor must have for one build of the kernels, and the flags that make it."""

    machines: tuple[str, ...]
    features: str
    flags: str

    @property
    def bfloat16(self) -> bool:
        """Whether it has bfloat16 products."""
        return "-DBFLOAT16" in self.flags


_X86, _ARM = ("x86_64",), ("aarch64", "arm64")
_AVX512 = "-mavx512f -mfma -mprefer-vector-width=512 -DLANES=16 -DTILE_ROWS=6 -DTILE_VECTORS=4"
_NEON = "-DLANES=4 -DTILE_ROWS=5 -DTILE_VECTORS=4"
SETS = {
    "avx512": InstructionSet(_X86, "avx512f fma", _AVX512),
    "avx2": InstructionSet(
        _X86, "avx2 fma", "-mavx2 -mfma -DLANES=8 -DTILE_ROWS=6 -DTILE_VECTORS=2"
    ),
    "neon": InstructionSet(_ARM, "", _NEON),
    "avx512-bf16": InstructionSet(
        _X86, "avx512f avx512bw avx512_bf16 fma", f"{_AVX512} -mavx512bw -mavx512bf16 -DBFLOAT16"
    ),
    "neon-bf16": InstructionSet(_ARM, "bf16", f"{_NEON} -march=armv8.2-a+bf16 -DBFLOAT16"),
}
"""By name, the fastest first."""


def runnable() -> list[str]:
    """Return the names of the sets that this processor can run, the fastest first."""
    return [
        name
        for name, needs in SETS.items()
        if platform.machine() in needs.machines
        and processor_features().issuperset(needs.features.split())
    ]


def library_name(instructions: str) -> str:
    """Return a name that differs whenever the binary must.

    The compiler is no part of it, so a cluster's nodes need none if its login node has one.
    """
    system = platform.system(), platform.machine(), *platform.libc_ver()
    parts = FLAGS, SETS[instructions].flags, importlib.metadata.version("jaxlib"), *system
    digest = hashlib.sha256(SOURCE.read_bytes() + repr(parts).encode()).hexdigest()
    return f"{instructions}-{digest[:16]}"


def built(instructions: str) -> Path:
    """Return the library in the cache, after compiling it if no whole one is there.

    Loading a damaged library can kill the process, so a file's name ends in a hash of its bytes.
    """
    folder, name = cache_folder() / "kernels", library_name(instructions)

    def place_of(file: Path) -> Path:
        return folder / f"{name}-{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}.so"

    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.glob(f"{name}-*.so")):
        if path == place_of(path):
            return path
    # Processes that start together each compile their own, and each rename is whole.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".building-") as scratch:
        _compile(SETS[instructions].flags, fresh := Path(scratch, f"{name}.so"))
        return fresh.replace(place_of(fresh))


def _compile(flags: str, path: Path) -> None:
    named = os.environ.get("CXX", "").split()
    compiler = named or [next(filter(shutil.which, ("c++", "g++", "clang++")), "c++")]
    if not shutil.which(compiler[0]):
        raise UnavailableError(
            f"the C++ compiler '{compiler[0]}' was not found. Install g++ or clang++, or name one "
            "in CXX"
        )
    command = [*compiler, *FLAGS.split(), *flags.split(), "-I", jax.ffi.include_dir()]
    done = subprocess.run(
        [*command, "-shared", SOURCE, "-o", path], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise UnavailableError(
            f"{compiler[0]} could not compile them ({(errors or ['no message'])[0]}). Name a newer "
            "compiler in CXX"
        )
