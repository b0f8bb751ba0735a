"""What one run leaves in its directory as it trains: logs, evaluations, checkpoints, the result."""

import contextlib
import dataclasses
import itertools
import logging
import math
import platform
import statistics
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

import jax
import numpy as np

from ail import __version__
from ail.agent.keys import Purpose, reset_seeds
from ail.benchmark.likeness import Likeness
from ail.config.run import Config
from ail.data.clock import MAX_STEPS
from ail.data.replay import ROWS_A_STEP
from ail.errors import Divergence
from ail.machine.host import processor
from ail.runs.archive import Archive
from ail.runs.directory import Log, Row, RunDirectory
from ail.runs.result import Result, Status
from ail.saved.policy import Policy
from ail.settings.tree import differences
from ail.training.evaluation import finite, play, summarise
from ail.training.loggers import Background, Guarded, Logger, TensorBoard, labelled
from ail.training.setup import Setup
from ail.training.trainer import Member, Position, Trainer, position_of
from ail.training.wandb_run import WandbRun

log = logging.getLogger(__name__)

_RECORDED_PACKAGES = ("jax", "jaxlib", "flax", "optax", "numpy", "mujoco", "gymnasium")
_COMPARED = 50  # episodes of an evaluation that are kept for their likeness

Played = tuple[Row, Policy]


class Stopwatch:
    """The time that a run has taken, over all the processes that have worked on it."""

    def __init__(self, started: float) -> None:
        self._origin, self._evaluating = started, 0.0
        # Whatever came before this has used one core.
        self._core_origin = max(0, time.process_time() - (time.monotonic() - started))

    def read(self) -> dict[str, float]:
        """Return `train_seconds`, and the `total_seconds` and `core_seconds`, with evaluating."""
        total = time.monotonic() - self._origin
        seconds = {"train_seconds": total - self._evaluating, "total_seconds": total}
        seconds["core_seconds"] = time.process_time() - self._core_origin
        return {name: round(value, 2) for name, value in seconds.items()}

    def add(self, earlier: dict[str, float]) -> None:
        """Count an earlier process's reading too."""
        self._origin -= earlier["total_seconds"]
        self._core_origin -= earlier["core_seconds"]
        self._evaluating += earlier["total_seconds"] - earlier["train_seconds"]

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """Leave the time spent inside out of `train_seconds`."""
        start = time.monotonic()
        try:
            yield
        finally:
            self._evaluating += time.monotonic() - start

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time spent inside out of every reading."""
        start, of_cores = time.monotonic(), time.process_time()
        try:
            yield
        finally:
            self._origin += time.monotonic() - start
            self._core_origin += time.process_time() - of_cores


class Recorder:
    """Writes one member of a trainer to a directory that this process has locked."""

    def __init__(
        self,
        setup: Setup,
        directory: RunDirectory,
        logger: Logger | None,
        trainer: Trainer,
        member: Member,
        on: Stopwatch,
    ) -> None:
        self._setup, self._config, self._trainer, self._stopwatch = setup, setup.config, trainer, on
        self.directory, self.member = directory, member
        shown = [episode.observations for episode, _ in setup.chosen]
        self._likeness = Likeness(shown, member.agent.encoding.columns) if shown else None
        self._loggers: list[Logger] = []
        if logger is not None:
            self._loggers.append(Guarded(logger, self._names()))
        self.keeps_at = 0 if self._config.checkpoint.keep else math.inf
        """The step at which `keep` is next due."""
        self.logs: dict[Log, list[Row]] = {"evaluations": [], "metrics": []}
        self.saved = directory.read_checkpoint()
        """The checkpoint that it has yet to take up."""
        if self.saved:
            self.logs, member.training = self.saved.header["logs"], False
            # The expert's return may have been corrected since, and one run has one scale.
            self.logs["evaluations"] = [
                row | {"score": setup.score_scale.score(row["return"])}
                for row in filter(self._was_due, self.logs["evaluations"])
            ]
            self._note_other_hardware(self.saved.header["hardware"])

    @property
    def resumes_at(self) -> Position:
        """Where this process's share of the run begins."""
        return position_of(self.saved) if self.saved else Position()

    @contextlib.contextmanager
    def mirrored(self) -> Iterator[None]:
        """Keep TensorBoard and Weights & Biases up with the logs, if they are wanted."""
        wanted, directory, mirrors = self._config.log, self.directory, []
        if wanted.tensorboard:
            mirrors += [Background("TensorBoard", lambda: TensorBoard(directory.tensorboard_path))]
        if wanted.wandb:
            mirrors += [Background("Weights & Biases", lambda: WandbRun(directory))]
        with contextlib.ExitStack() as stack:
            for mirror in mirrors:
                self._loggers.append(stack.enter_context(contextlib.closing(mirror)))
                for name, rows in self.logs.items():
                    for row in rows:
                        mirror.write(labelled(name, row))
            yield

    def log_metrics(self) -> None:
        """Add a row of the metrics gathered since the last, and then see that they are finite."""
        metrics, lengths = self.member.pop_metrics(), self.member.envs.pop_episode_lengths()
        length = statistics.fmean(lengths) if lengths else None
        self._log("metrics", {**self._place(), **metrics, "episode_length": length})
        for name, value in metrics.items():
            finite(value, name)

    def evaluation(self) -> Callable[[], Played]:
        """Return what plays the policy as it is now. It may run on another thread."""
        setup, config, seconds = self._setup, self._config, self._stopwatch.read()
        most = None if self._trainer.ended else config.eval.interim_episodes
        count = min(config.eval.episodes, most or config.eval.episodes)
        policy, seed = self.member.policy(setup.score_scale), config.seed
        starts = reset_seeds(seed, Purpose.EVALUATION_RESETS, self._trainer.step, count)
        place = self._place() if config.pretrain.eval_every else {"step": policy.step_count}

        def evaluate() -> Played:
            with jax.default_device(setup.device):
                runs = play(policy, setup.make_env, starts, seed, config.eval.action)
                first = list(itertools.islice(runs, _COMPARED))
                found = summarise(policy, itertools.chain(first, runs))
            played = [np.array(run.observations) for run in first]
            row = {
                **place,
                "return": found.mean_return,
                "length": found.length,
                "score": found.score,
                **({"likeness": self._likeness(played)} if self._likeness else {}),
                "train_seconds": seconds["train_seconds"],
            }
            return row | found.successes(), policy

        return evaluate

    def log_evaluation(self, outcome: Callable[[], Played]) -> Played:
        """Wait for an evaluation, store its policy, add its row, and return both."""
        with self._stopwatch.evaluating():
            row, policy = outcome()
            policy.save(self.directory.policy_path)
        self._log("evaluations", row)
        return dict(row), policy

    def checkpoint(self) -> None:
        """Store all that an exact resume needs."""
        self.directory.write_checkpoint(self._snapshot())

    def keep(self) -> None:
        """Store a checkpoint to extend the run from, if the next step is not a longer run's too."""
        config, step = self._config, self._trainer.step
        if step < self.keeps_at:
            return
        last = max(0, config.steps - 1) // config.envs * config.envs
        spare = self.member.spare_rows() if _replay_would_grow(config) else 2 * config.steps
        self.keeps_at = min(last, step + spare // ROWS_A_STEP * config.envs)
        if self.keeps_at <= step:
            self.keeps_at = math.inf
            if spare >= 0:  # or else it has resumed from a later checkpoint
                self.directory.keep_checkpoint(self._snapshot())

    def finish(self) -> None:
        """End the run with its weights and its scores."""
        self.directory.write_weights(self.member.weights())
        if not self._config.checkpoint.keep:
            self.directory.drop_kept_checkpoint()
        rows = self.logs["evaluations"]
        # The mean is over the steps, so pretraining's curve has no part in it.
        scores = [row["score"] for row in rows if row["step"] or row is rows[-1]]
        self.end(
            "finished",
            final_return=rows[-1]["return"],
            final_score=scores[-1],
            final_success=rows[-1].get("success"),
            final_success_at_end=rows[-1].get("success_at_end"),
            final_likeness=rows[-1].get("likeness"),
            average_score=None if None in scores else statistics.fmean(scores),
        )

    def diverge(self, error: Divergence) -> None:
        """End the run, with a last row of metrics in which those that are not finite are null."""
        if metrics := self.member.pop_metrics():
            self._log("metrics", self._place() | metrics)
        self.end("diverged", reason=str(error))

    def end(self, status: Status, **outcome: Any) -> None:
        """Write the result. A run that has not finished keeps its last good checkpoint."""
        setup, self.member.training = self._setup, False
        versions = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
        outcome |= self._stopwatch.read()
        result = Result(
            directory=self.directory.path,
            status=status,
            steps=self._trainer.step,
            random_return=setup.score_scale.random_return,
            expert_return=setup.score_scale.expert_return,
            demos_sha256=setup.demos_sha256,
            used_task_reward=self._config.reward.needs_task_reward,
            population=len(self._trainer.members),
            versions={"python": platform.python_version(), "ail": __version__, **versions},
            **self._hardware(),
            **outcome,
        )
        if status != "failed":
            self._draw_curve()
        self.directory.write_result(result)
        if status == "finished":
            self.directory.drop_checkpoint()

    def _place(self) -> Row:
        """Until the first step, the updates that a row counts are pretraining's."""
        pretrained, step = self._trainer.position
        return {"step": step, "updates": self._config.updates_by(step) if step else pretrained}

    def _snapshot(self) -> Archive:
        header, arrays = self.member.snapshot()
        header |= {"logs": self.logs, "demos_sha256": self._setup.demos_sha256}
        header["hardware"] = self._hardware() | {"processor": processor()}
        return Archive(header | self._stopwatch.read(), arrays)

    def _was_due(self, evaluation: Row) -> bool:
        """A run that is extended may evaluate less often than it began to."""
        return evaluation["step"] % (self._config.eval.every or 1) < self._config.envs

    def _hardware(self) -> dict[str, Any]:
        """Return what the settings that may be `auto` have come to."""
        backend = self.member.agent.backend
        return {
            "device": self._setup.device.device_kind,
            **{name: getattr(backend, name) for name in ("kernels", "instructions", "precision")},
            "policy_lag": self._trainer.policy_lag,
        }

    def _note_other_hardware(self, before: dict[str, Any]) -> None:
        now = self._hardware() | {"processor": processor()}
        if changed := differences(before, {name: now.get(name) for name in before}):
            log.warning(
                "the run resumes on other hardware or kernels (%s), so from here on it differs "
                "from an unbroken run, as one with another seed would.",
                "; ".join(changed),
            )

    def _names(self) -> list[str]:
        """Return every name that a logger will be given."""
        state = self.member.state
        offline = state.pretraining_tally.totals if state.pretraining_tally else {}
        trained = ["updates", *state.tally.totals, *offline, "episode_length"]
        played = ["return", "length", "score", "success", "success_at_end", "train_seconds"]
        played += ["likeness"] * bool(self._likeness) + ["updates"] * bool(offline)
        return ["step", *(f"train/{n}" for n in trained), *(f"eval/{n}" for n in played)]

    def _log(self, name: Log, row: Row) -> None:
        self.logs[name].append(row)
        self.directory.append(name, row)
        for logger in self._loggers:
            logger.write(labelled(name, row))

    def _draw_curve(self) -> None:
        config = self._config
        title = f"{config.method} on {config.env}, seed {config.seed}"
        try:
            from ail.analysis.curve import draw_curve  # Matplotlib is slow to import

            draw_curve(self.directory, title, *self._setup.score_scale)
        except Exception as error:  # a picture must never cost a result
            log.warning("the learning curve could not be drawn: %s", error)


def _replay_would_grow(config: Config) -> bool:
    """Whether a longer run has a larger replay."""
    return dataclasses.replace(config, steps=MAX_STEPS).replay_rows() > config.replay_rows()
