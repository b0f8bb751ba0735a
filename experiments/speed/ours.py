"""Our contestant: a run, or a population of seeds, in steps a second with the simulator."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

import ail
from ail.agent.device import find_device
from ail.config.presets import build_config
from ail.data.replay import Replay
from ail.data.rows import STEP
from ail.learners.sac import SAC
from ail.machine.host import keep_xla_to_one_thread
from ail.rewards.discriminator import Discriminator
from ail.settings.files import parse_assignment
from ail.settings.tree import apply
from ail.training.setup import Preparer, trainer_of
from ail.training.trainer import Member, Trainer
from speed.laps import LEARNING_STARTS, serve


def flops_per_step(member: Member) -> float | None:
    """Count the matrix products that SAC and a discriminator cannot do without.

    A pass through a network costs two operations a weight for each row. A gradient costs one more
    pass for the weights, and one, less the first layer, to get back to them.
    """
    config, weights = member.config, member.weights()
    if type(config.learner) is not SAC or not isinstance(config.reward, Discriminator):
        return None

    def passes(network: str) -> tuple[int, int]:
        """Return a forward pass's operations for one row, then those with a gradient."""
        sizes = {
            name: 2 * array.size
            for name, array in weights.items()
            if name.startswith(f"{network}/") and name.endswith("/kernel")
        }
        first_layers = sum(size for name, size in sizes.items() if "/hidden_0/" in name)
        return sum(sizes.values()), 3 * sum(sizes.values()) - first_layers

    policy, policy_trained = passes("policy")
    critics, critics_trained = passes("critic")
    discriminator, discriminator_trained = passes("discriminator")
    critic_update = policy + critics + critics_trained
    policy_update = (policy_trained + 2 * critics) / config.learner.policy_every
    return config.replay.ratio * (
        critic_update + policy_update + 2 * discriminator_trained + discriminator
    )


def fill_replay(member: Member) -> None:
    """Fill every row with noise, so that batches are drawn from all over memory."""
    rows, cursor = member.state.replay
    random = np.random.default_rng(0)
    rows = jax.tree.map(lambda column: random.random(column.shape, np.float32), rows)
    rows = rows._replace(kind=np.full(rows.kind.shape, STEP, np.int8))
    member.write(replay=Replay(rows, cursor + rows.kind.shape[1]))


def make_trainer(
    env: str, preset: str, layers: Iterable[Mapping[str, Any]], members: int
) -> Trainer:
    """Return a population of seeds that begins its updates at once, with no pretraining."""
    keep_xla_to_one_thread()
    changes = {"steps": 1_000_000, "pretrain.steps": 0, "replay.start": LEARNING_STARTS}
    config, prepare = build_config(env, preset, [changes, *layers]), Preparer()
    setups = [prepare(apply(config, {"seed": seed})) for seed in range(members)]
    jax.config.update("jax_default_device", setups[0].device)
    return trainer_of(setups)


def main() -> None:
    """Serve laps."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("preset")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--members", type=int, default=1)
    parser.add_argument("--full", action="store_true", help="start with a full replay")
    options = parser.parse_args()

    layers = map(parse_assignment, options.settings)
    trainer = make_trainer(options.env, options.preset, layers, options.members)
    config = trainer.config
    for member in trainer.members if options.full else ():
        fill_replay(member)

    def advance() -> int:
        first = trainer.step
        while True:
            if trainer.step == config.steps or trainer.troubled:
                raise SystemExit("the run has ended or diverged.")
            trainer.advance()
            if not config.replay.ratio or config.updates_by(trainer.step) > config.updates_by(
                first
            ):
                break
        return (trainer.step - first) * options.members

    device, version = find_device(config.device).device_kind, f"ail {ail.__version__}"
    serve(advance, device=device, version=version, flops=flops_per_step(trainer.members[0]))


if __name__ == "__main__":
    main()
