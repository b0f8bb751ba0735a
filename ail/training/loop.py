"""The host loop: train, log, evaluate and checkpoint, until the runs end or are told to stop."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

import jax

from ail.errors import Divergence, StorageError
from ail.machine.host import threads
from ail.machine.signals import Interrupted, deferred_signals
from ail.runs.directory import Row, RunDirectory
from ail.saved.policy import Policy
from ail.tasks import TASKS
from ail.training.debug import stopping_at_nan
from ail.training.loggers import Logger
from ail.training.recorder import Played, Recorder, Stopwatch
from ail.training.setup import Setup, trainer_of


class Run(NamedTuple):
    """A prepared run, and where it is kept."""

    setup: Setup
    directory: RunDirectory
    logger: Logger | None = None


class Progress(NamedTuple):
    """Where a run stands, for display."""

    phase: Literal["cloning", "training"]
    done: int
    total: int
    evaluation: Row | None
    """The latest."""


class Evaluated(NamedTuple):
    """A run at one of its evaluations."""

    row: Row
    """As in `evaluations.jsonl`."""
    policy: Policy
    """The one that was played. Further training leaves it as it is."""
    directory: Path


class Loop:
    """One process's share of a run, or of a population, in directories that it has locked.

    A kill can leave members' checkpoints at different steps. The loop starts from the earliest, and
    each other member joins when its own is reached. Members that have ended keep their places, so
    that the compiled program, and with it the rounding, is always the same.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        started: float,
        *,
        overwrite: bool = False,
        debug_from: int | None = None,
    ) -> None:
        """`overwrite` clears the directories. From step `debug_from`, it trains without jit."""
        setups = [run.setup for run in runs]
        self._trainer = trainer = trainer_of(setups)
        self._config, self._debug_from, stopwatch = trainer.config, debug_from, Stopwatch(started)
        self._device, self._stopwatch = setups[0].device, stopwatch
        self._open: list[Recorder] = []
        self._evaluated: list[Evaluated] = []
        # A user's simulator may not bear a second thread, and a user's logger gets rows in order.
        ours = self._config.env in TASKS and not any(run.logger for run in runs)
        self._overlaps = ours and threads() > 1 and debug_from is None
        self._beside = ThreadPoolExecutor(1, "ail-evaluation")
        self._playing: dict[Recorder, Future[Played]] = {}
        for run, member in zip(runs, trainer.members, strict=True):
            member.training = overwrite or run.directory.read_result() is None
            if member.training:
                if inheritance := run.setup.inheritance:
                    member.write(**inheritance.changes(member.agent, member.state))
                if overwrite:  # only now, when nothing is left that could refuse the new run
                    run.directory.clear()
                self._open.append(Recorder(*run, trainer, member, stopwatch))
        if earliest := min(self._open, key=lambda recorder: recorder.resumes_at).saved:
            stopwatch.add(earliest.header)

    def run(self, show: Callable[[Progress], None]) -> Generator[Evaluated, None, None]:
        """Carry the runs to their ends, and yield each evaluation; the last, once they have ended.

        Being closed, or any error but divergence, leaves them ready to resume. While it waits for
        its caller, the clock stands still, and the signals and JAX's device are the caller's.
        """
        for recorder in self._open:
            recorder.directory.rewind(recorder.logs)
        signals: list[int] = []
        with contextlib.ExitStack() as held, contextlib.ExitStack() as boards:

            def hold() -> None:
                held.enter_context(deferred_signals(signals))
                held.enter_context(jax.default_device(self._device))

            hold()
            boards.callback(self._beside.shutdown, cancel_futures=True)
            for recorder in self._open:
                boards.enter_context(recorder.mirrored())
            while self._advance(show, signals):
                evaluated, self._evaluated = self._evaluated, []
                try:
                    try:
                        held.close()
                        with self._stopwatch.paused():
                            yield from () if signals else evaluated
                    finally:
                        hold()
                except BaseException:
                    self._each(Recorder.checkpoint)
                    raise
        yield from self._evaluated

    def _advance(self, show: Callable[[Progress], None], signals: list[int]) -> bool:
        """Train until just after the next evaluation, and return whether more is to come."""
        try:
            while self._take_up_checkpoints() and not self._trainer.ended:
                show(now := self._progress())
                if signals:
                    self._settle()
                    self._each(Recorder.checkpoint)
                    where = f"step {self._trainer.step:,} of {self._config.steps:,}"
                    path = self._open[0].directory.path
                    raise Interrupted(signals[0], f"saved at {where} in {path}")
                self._iterate(now)
                if self._evaluated:
                    return True
            self._settle()
            self._each(Recorder.keep)
            self._each(self._evaluate)
            if self._open:
                show(self._progress())
            self._each(Recorder.finish)
        except StorageError:
            raise
        except Exception as error:
            for recorder in self._open:
                with contextlib.suppress(StorageError):
                    if recorder.directory.read_result() is None:
                        recorder.end("failed", reason=repr(error))
            raise
        return False

    def _evaluate(self, recorder: Recorder) -> None:
        self._log_evaluation(recorder, recorder.evaluation())

    def _evaluate_beside(self, recorder: Recorder) -> None:
        self._playing[recorder] = self._beside.submit(recorder.evaluation())

    def _log_evaluation(self, recorder: Recorder, outcome: Callable[[], Played]) -> None:
        played = recorder.log_evaluation(outcome)
        self._evaluated.append(Evaluated(*played, recorder.directory.path))

    def _settle(self) -> None:
        """Wait for the evaluations that are being played, and record them."""
        while self._playing:
            outcome = self._playing.pop(recorder := next(iter(self._playing))).result
            try:
                self._log_evaluation(recorder, outcome)
            except Divergence as error:
                self._diverge(recorder, error)

    def _diverge(self, recorder: Recorder, error: Divergence) -> None:
        self._settle()
        if recorder in self._open:
            recorder.diverge(error)
            self._open.remove(recorder)

    def _take_up_checkpoints(self) -> bool:
        """Let in the members whose turn has come, and return whether any is left to train."""
        if waiting := [recorder for recorder in self._open if recorder.saved]:
            now = self._trainer.position
            if len(waiting) == len(self._open):
                now = min(recorder.resumes_at for recorder in waiting)
            for recorder in waiting:
                if recorder.saved and recorder.resumes_at == now:
                    recorder.member.restore(recorder.saved)
                    recorder.saved = None
        return bool(self._open)

    def _iterate(self, before: Progress) -> None:
        """Make one call's updates, with or without steps, and record what they bring due."""
        trainer, config, offline = self._trainer, self._config, self._trainer.pretraining
        if not offline and any(recorder.keeps_at <= trainer.step for recorder in self._open):
            self._settle()
            self._each(Recorder.keep)
        with self._debugging():
            (trainer.pretrain if offline else trainer.advance)()
        done = trainer.pretrained if offline else trainer.step
        eval_every = config.pretrain.eval_every if offline else config.eval.every
        last = done == before.total

        def due(every: int | None) -> bool:
            return every is not None and (last or done // every > before.done // every)

        if trainer.troubled:
            self._each(lambda _: None)
        if due(eval_every if offline else config.log.every):
            self._each(Recorder.log_metrics)
        if offline and due(config.checkpoint.every):
            self._each(lambda recorder: recorder.member.weights())  # which must be finite
        evaluates = due(eval_every) and not trainer.ended
        saves = due(config.checkpoint.every) and (offline or not last)
        if evaluates or saves or all(future.done() for future in self._playing.values()):
            self._settle()
        if evaluates:
            # A checkpoint holds every evaluation so far, and none is under way at a yield.
            beside = self._overlaps and not (saves or self._evaluated)
            self._each(self._evaluate_beside if beside else self._evaluate)
        if saves:
            self._each(Recorder.checkpoint)

    def _debugging(self) -> contextlib.AbstractContextManager[None]:
        if self._debug_from is None or self._trainer.step < self._debug_from:
            return contextlib.nullcontext()
        return stopping_at_nan()

    def _each(self, act: Callable[[Recorder], object]) -> None:
        """Do something for each member that has joined, and end those that have diverged."""
        for recorder in list(self._open):
            if recorder in self._open and not recorder.saved:
                try:
                    recorder.member.check()
                    act(recorder)
                except Divergence as error:
                    self._diverge(recorder, error)

    def _progress(self) -> Progress:
        trainer, config = self._trainer, self._config
        latest = next(reversed(self._open[0].logs["evaluations"]), None)
        if trainer.pretraining:
            return Progress("cloning", trainer.pretrained, config.pretrain.steps, latest)
        return Progress("training", trainer.step, config.steps, latest)
