"""Parse the command line, call the command, and turn errors into messages and exit codes."""

import argparse
import contextlib
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ail import __version__
from ail.errors import InputError, StorageError
from ail.training.signals import raised_signals

_COMMANDS = ["run", "compare", "sweep", "resume", "report", "tune", "evaluate", "video", "weights"]
_COMMANDS += ["reward", "demos", "choices"]
_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|Out of memory|Could not allocate memory")
"""As JAX and MuJoCo word it, having no class of error for it."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._given:
            self._given.add(message)
            print(f"note: {message}", file=sys.stderr)


def _parser() -> _Parser:
    # Imported here, where Ctrl-C is already answered.
    modules = [importlib.import_module(f"ail.cli.{name}") for name in _COMMANDS]
    parser = _Parser(
        prog="ail", description="A benchmark suite for adversarial imitation learning."
    )
    parser.add_argument("--version", action="version", version=f"ail {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in modules:
        module.register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Exits 1 if a run went wrong, 2 on bad input, and 128 + n on signal n.

    Without `arguments`, it reads the command line, and a signal ends the process.
    """
    logger, notices = logging.getLogger("ail"), _Notices()
    logger.addHandler(notices)
    logger.propagate = False
    try:
        # SIGTERM keeps its default, which also ends a process that is deep in native code.
        with raised_signals("", [signal.SIGINT]):
            options = _parser().parse_args(arguments)
            code = int(options.command(options))
            sys.stdout.flush()
        return code
    except BrokenPipeError:  # as under `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, StorageError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError, ValueError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        said = str(error).partition("\n")[0].rstrip(".") or "Python was refused more"
        print(f"error: out of memory ({said}). Ask for smaller sizes.", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        detail = f": {stop}. The same command carries on" if str(stop) else ""
        print(f"Stopped{detail}.", file=sys.stderr)
        code = 128 + int(getattr(stop, "number", signal.SIGINT))
        if arguments is None:
            # XLA may be compiling on in a thread, which would crash while Python shuts down.
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(code)
        return code
    finally:
        logger.removeHandler(notices)
        logger.propagate = True
