"""Train without jit, and stop at the operation that makes a NaN."""

import contextlib
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import jax

from ail.errors import Divergence

_OURS = Path(__file__).resolve().parents[1]
_LIBRARIES = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


class NaNFound(ArithmeticError):
    """Debugging has found the operation that made a NaN. The message says where it is."""


@contextlib.contextmanager
def stopping_at_nan() -> Iterator[None]:
    """Run the code inside one operation at a time, and raise `NaNFound` at the first NaN."""
    try:
        with jax.disable_jit(), jax.debug_nans():
            yield
    except Divergence:
        raise
    except FloatingPointError as error:
        raise NaNFound(_describe(error)) from error


def _describe(error: BaseException) -> str:
    # For a NaN in a gradient, JAX gives the lines of the forward pass as the error's cause.
    cause = error.__cause__
    backward = type(cause).__name__ == "JaxStackTraceBeforeTransformation"
    frames = traceback.extract_tb((cause if cause and backward else error).__traceback__)
    paths = [Path(frame.filename).resolve() for frame in frames]
    ours = [n for n, path in enumerate(paths) if path.is_relative_to(_OURS)]
    # The user's frames before the agent's step are those of the program that started the run.
    step = next((n for n in ours if paths[n].parent.name == "agent"), 0)
    users = [
        n
        for n, path in enumerate(paths)
        if n > step and n not in ours and path.is_file()
        if not any(map(path.is_relative_to, _LIBRARIES))
    ]
    frame = frames[(users or ours or [-1])[-1]]
    what = "the gradient of this line is NaN" if backward else "this line made a NaN"
    return f"{frame.filename}, line {frame.lineno}, in {frame.name}: {what}:\n    {frame.line}"
