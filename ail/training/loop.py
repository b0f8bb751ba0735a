"""The host loop: train, log, evaluate and checkpoint, until the run ends or is told to stop."""

import contextlib
import platform
import statistics
import time
from collections.abc import Callable
from importlib import metadata
from typing import Any, Literal, NamedTuple

from ail.data.expert import ExpertData
from ail.errors import InputError, StorageError
from ail.runs.archive import Archive
from ail.runs.directory import Log, Row, RunDirectory
from ail.runs.result import Result
from ail.training.evaluation import evaluate
from ail.training.setup import Setup
from ail.training.signals import Interrupted, deferred_signals
from ail.training.trainer import Trainer

_RECORDED_PACKAGES = ("ail", "jax", "jaxlib", "flax", "optax", "numpy", "mujoco", "gymnasium")


class Progress(NamedTuple):
    """Where a run stands, for display."""

    phase: Literal["cloning", "training"]
    done: int
    total: int
    evaluation: Row | None
    """The latest."""


class Loop:
    """One process's share of a run, in a directory that it has locked."""

    def __init__(self, setup: Setup, directory: RunDirectory, started: float) -> None:
        self._setup, self._config, self._directory = setup, setup.config, directory
        self._origin = started  # moved, so that the time since it is the time spent training
        expert = ExpertData.of(setup.chosen) if setup.chosen else None
        self._trainer = Trainer(setup.config, setup.make_env, expert)
        self._logs: dict[Log, list[Row]] = {"evaluations": [], "metrics": []}
        if checkpoint := directory.read_checkpoint():
            self._restore(checkpoint)

    def run(self, show: Callable[[Progress], None]) -> Result:
        """Carry the run to its end. Any error but divergence leaves it ready to be resumed."""
        self._directory.rewind(self._logs)
        with deferred_signals() as signals:
            try:
                self._train(show, signals)
                self._directory.write_weights(self._trainer.weights())
                result = self._result("finished", **self._scores())
            except FloatingPointError as error:
                result = self._result("diverged", reason=str(error))
            except StorageError:
                raise
            except Exception as error:
                with contextlib.suppress(StorageError):
                    self._directory.write_result(self._result("failed", reason=repr(error)))
                raise
            self._draw_curve()
            self._directory.write_result(result)
            self._directory.drop_checkpoint()
        return result

    def _train(self, show: Callable[[Progress], None], signals: list[int]) -> None:
        trainer, config = self._trainer, self._config
        while trainer.pretraining or trainer.step < config.steps:
            show(self._progress())
            if signals:
                self._checkpoint()
                where = f"step {trainer.step:,} of {config.steps:,}"
                raise Interrupted(signals[0], f"saved at {where} in {self._directory.path}")
            if trainer.pretraining:
                trainer.pretrain()
                if not trainer.pretraining:
                    self._checkpoint()
            else:
                self._iterate()
        if not config.steps:
            self._evaluate()
        show(self._progress())

    def _iterate(self) -> None:
        trainer, config = self._trainer, self._config
        before = trainer.step
        trainer.advance()
        last = trainer.step == config.steps

        def passed(every: int | None) -> bool:
            return every is not None and trainer.step // every > before // every

        if passed(config.log.every) or last:
            updates = config.updates_by(trainer.step)
            self._log(
                "metrics", {"step": trainer.step, "updates": updates, **trainer.pop_metrics()}
            )
        if passed(config.eval.every) or last:
            self._evaluate()
        if passed(config.checkpoint.every) and not last:
            self._checkpoint()

    def _evaluate(self) -> None:
        setup, config, seconds = self._setup, self._config, self._train_seconds()
        policy = self._trainer.policy(setup.score_scale)
        found = evaluate(
            policy,
            setup.make_env,
            config.eval.episodes,
            config.seed,
            during_run=True,
            action=config.eval.action,
        )
        policy.save(self._directory.policy_path)
        row = {
            "step": policy.step,
            "return": found.mean_return,
            "length": found.length,
            "score": found.score,
            "train_seconds": seconds,
        }
        self._log("evaluations", row)
        self._origin = time.monotonic() - seconds

    def _log(self, name: Log, row: Row) -> None:
        self._logs[name].append(row)
        self._directory.append(name, row)

    def _checkpoint(self) -> None:
        header, arrays = self._trainer.snapshot()
        header["logs"] = self._logs
        header["train_seconds"] = self._train_seconds()
        header["demos_sha256"] = self._setup.demos_sha256
        self._directory.write_checkpoint(Archive(header, arrays))

    def _restore(self, checkpoint: Archive) -> None:
        check_same_demos(checkpoint.header["demos_sha256"], self._setup, self._directory)
        self._trainer.restore(checkpoint)
        self._logs = checkpoint.header["logs"]
        self._origin -= checkpoint.header["train_seconds"]

    def _train_seconds(self) -> float:
        return round(time.monotonic() - self._origin, 2)

    def _progress(self) -> Progress:
        trainer, config = self._trainer, self._config
        latest = next(reversed(self._logs["evaluations"]), None)
        if trainer.pretraining:
            return Progress("cloning", trainer.pretrained, config.pretrain.steps, latest)
        return Progress("training", trainer.step, config.steps, latest)

    def _scores(self) -> dict[str, float | None]:
        rows = self._logs["evaluations"]
        scores = [row["score"] for row in rows]
        return {
            "final_return": rows[-1]["return"],
            "final_score": scores[-1],
            "average_score": None if None in scores else statistics.fmean(scores),
        }

    def _result(self, status: Literal["finished", "diverged", "failed"], **outcome: Any) -> Result:
        setup = self._setup
        versions = {name: metadata.version(name) for name in _RECORDED_PACKAGES}
        return Result(
            directory=self._directory.path,
            status=status,
            steps=self._trainer.step,
            train_seconds=self._train_seconds(),
            random_return=setup.score_scale.random_return,
            expert_return=setup.score_scale.expert_return,
            demos_sha256=setup.demos_sha256,
            device=setup.device.device_kind,
            versions={"python": platform.python_version(), **versions},
            **outcome,
        )

    def _draw_curve(self) -> None:
        from ail.analysis.curve import draw_curve  # Matplotlib is slow to import

        config = self._config
        title = f"{config.method} on {config.env}, seed {config.seed}"
        draw_curve(self._directory, title, *self._setup.score_scale)


def check_same_demos(stored: str | None, setup: Setup, directory: RunDirectory) -> None:
    """Refuse to carry on, or to pass off as current, a run on other demonstrations."""
    if stored != setup.demos_sha256:
        raise InputError(
            f"the demonstrations at {setup.config.demos.source} have changed since the run in "
            f"{directory.path} began. Put the old ones back, or choose another --out."
        )
