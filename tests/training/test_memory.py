"""Sizes that cannot fit are refused, and those that can are not."""

import types

import jax
import psutil
import pytest

import ail
from ail.cli.main import main
from ail.config.presets import build_config
from ail.machine import memory
from ail.machine.memory import Limit
from ail.training.memory import check_memory
from ail.training.setup import Preparer
from ail.training.trainer import agent_of

GB = 10**9


@pytest.fixture
def small_machine(tmp_path, monkeypatch):
    """Return the folder of a mock control group, which allows 6 GB."""
    (tmp_path / "cgroup").write_text("0::/jobs/ours\n")
    (tmp_path / "jobs/ours").mkdir(parents=True)
    (tmp_path / "jobs/ours/memory.max").write_text("max\n")
    (tmp_path / "jobs/memory.max").write_text(f"{6 * GB}\n")
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path


def flags(text):
    return [part for assignment in text.split() for part in ("--set", assignment)]


def dry_run(assignments, *more):
    return main(["sweep", "quick", "--trials", "1", "--dry-run", *flags(assignments), *more])


@pytest.mark.parametrize(
    ("assignments", "named"),
    [
        ("learner.critic_width=1e6", "learner.critic_width"),
        ("learner.policy_width=1e300", "learner.policy_width"),
        ("learner.policy_width=1 learner.policy_depth=1e5", "at most 1,000"),
        ("reward.width=1e9", "reward.width"),
        ("reward.updates=1e10", "reward.updates"),
        ("envs=100000", "at most 65,536"),
        ("replay.capacity=1e9 steps=1e9", "replay.capacity"),
        ("reward.replay_capacity=1e9 steps=1e9", "reward.replay_capacity"),
        ("replay.batch_size=1e9", "replay.batch_size"),
        ("pretrain.batch_size=1e9", "pretrain.batch_size"),
        ("learner.n_step=1e9", "learner.n_step"),
        ("learner=ppo learner.unroll=1e9", "learner.unroll"),
        ("learner=d4pg learner.atoms=1e9", "learner.atoms"),
        ("learner=recurrent_sac learner.cell_size=1e6", "learner.cell_size"),
        ("learner=recurrent_sac learner.burn_in=1e9", "learner.burn_in"),
        ("eval.episodes=1e9", "eval.episodes"),
        ("learner.policy_width=15000 learner.critic_width=9500", "learner.critic_width"),
    ],
)
def test_a_run_and_a_dry_run_refuse_what_cannot_fit(assignments, named, small_machine, capsys):
    assert main(["run", "--env", "hopper", *flags(assignments)]) == 2
    assert named in capsys.readouterr().err
    assert dry_run(assignments) == 2
    assert named in capsys.readouterr().err
    assert not list((small_machine / "work").iterdir())


def test_the_studys_replay_on_humanoid_is_refused_only_where_it_cannot_fit():
    config = build_config("humanoid", "best", [{"steps": 3e6, "replay.capacity": 3e6}])
    Preparer().check_memory(config, [Limit(5 * GB, "here")])
    with pytest.raises(ail.InputError, match=r"at least 4\.\d GB .* replay, .* 4\.0 GB here"):
        Preparer().check_memory(config, [Limit(4 * GB, "here")])


def test_a_capacity_that_the_run_never_reaches_costs_nothing(small_machine):
    assert dry_run("replay.capacity=1e12") == 0


@pytest.mark.parametrize("learner", ["sac", "td3", "d4pg", "ppo"])
def test_no_more_is_counted_than_a_run_holds(learner):
    sizes = {"learner.critic_width": 1024, "learner.policy_width": 1024, "replay.batch_size": 8}
    changes = {"learner": learner, "reward": "task", "demos.source": None, **sizes}
    changes |= {"observations.normalisation": "none", "steps": 1000}
    setup = Preparer()(build_config("hopper", "expert", [changes]))
    state = jax.eval_shape(agent_of(setup.config, None, setup.units, setup.make_env()).init)
    held = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
    Preparer().check_memory(setup.config, [Limit(int(1.1 * held), "here")])
    with pytest.raises(ail.InputError, match="above all for the learner"):
        Preparer().check_memory(setup.config, [Limit(int(0.9 * held), "here")])


def test_a_clusters_jobs_are_held_to_its_memory_and_not_the_launchers(small_machine, capsys):
    large = "replay.capacity=1e9 steps=1e9"
    assert dry_run(f"{large} slurm.memory=200G", "--executor", "slurm") == 0
    assert dry_run(f"{large} slurm.memory=0", "--executor", "slurm") == 0
    assert dry_run(f"{large} dask.address=tcp://127.0.0.1:1", "--executor", "dask") == 0
    assert dry_run(large, "--executor", "dask") == 2
    assert dry_run(f"{large} slurm.memory=16000", "--executor", "slurm") == 2
    assert "16.8 GB that slurm.memory asks for" in capsys.readouterr().err
    assert dry_run("learner.critic_width=1e6 slurm.memory=none", "--executor", "slurm") == 2


def test_older_control_groups_and_ulimit_count(small_machine, monkeypatch):
    (small_machine / "cgroup").write_text("4:memory:/hidden/from/the/container\n1:cpu:/\n")
    (small_machine / "memory").mkdir()
    (small_machine / "memory/memory.limit_in_bytes").write_text(f"{GB}\n")
    caps = {psutil.RLIMIT_AS: 3 * GB}
    process = types.SimpleNamespace(
        rlimit=lambda kind: [caps.get(kind, psutil.RLIM_INFINITY)],
        memory_info=lambda: types.SimpleNamespace(vms=GB, data=0),
    )
    monkeypatch.setattr(psutil, "Process", lambda: process)
    assert [limit.size for limit in memory.limits()[1:]] == [GB, 2 * GB]


def test_a_simulators_untouched_arena_counts_only_against_ulimit():
    config = build_config("Hopper-v5", "expert", [{"envs": 1000}])
    Preparer().check_memory(config, [Limit(4 * GB, "here")])
    with pytest.raises(ail.InputError, match="Lower envs"):
        Preparer().check_memory(config, [Limit(4 * GB, "here", on_addresses=True)])


def test_an_accelerators_own_memory_counts(monkeypatch):
    gpu = types.SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 10**6})
    monkeypatch.setattr("ail.training.setup.find_device", lambda _: gpu)
    with pytest.raises(ail.InputError, match="that JAX may use on the GPU"):
        Preparer()(build_config("hopper", "fast"))


def test_what_only_the_host_holds_is_not_counted_against_an_accelerator():
    config = build_config("hopper", "fast", [{"eval.episodes": 10**7}])
    env, small = ail.make_env("hopper"), [Limit(GB // 2, "here")]
    check_memory(config, env, [], [], on_device=small)
    with pytest.raises(ail.InputError, match="above all for evaluation"):
        check_memory(config, env, [], small)


@pytest.mark.parametrize(
    "error", [MemoryError(), jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")]
)
def test_an_allocation_that_fails_later_is_a_message(error, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr("ail.cli.run.command", fail)
    assert main(["run", "--env", "hopper"]) == 2
    assert "error: out of memory" in capsys.readouterr().err
