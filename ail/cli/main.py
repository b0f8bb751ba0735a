"""Parse the command line, call the command, and turn errors into messages and exit codes."""

import argparse
import atexit
import contextlib
import gc
import logging
import os
import re
import signal
import sys
import time
from collections.abc import Sequence

from ail.cli.parser import make_parser
from ail.errors import InputError, StorageError
from ail.machine.signals import raised_signals

_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|Out of memory|Could not allocate memory")
"""As JAX and MuJoCo word it, having no class of error for it."""


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._given:
            self._given.add(message)
            print(f"note: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Exits 1 if a run went wrong, 2 on bad input, and 128 + n on signal n.

    Without `arguments`, it reads the command line, and a signal ends the process.
    """
    logger, notices = logging.getLogger("ail"), _Notices()
    logger.addHandler(notices)
    logger.propagate = False
    # Importing, tracing and planning make many objects that stay, and searching them takes seconds.
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # so does the search as Python exits
    try:
        # SIGTERM keeps its default, which also ends a process that is deep in native code.
        with raised_signals("", [signal.SIGINT]):
            options = make_parser().parse_args(
                arguments, argparse.Namespace(started=time.monotonic())
            )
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
        gc.set_threshold(*usual)
        logger.removeHandler(notices)
        logger.propagate = True
