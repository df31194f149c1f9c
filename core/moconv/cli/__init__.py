"""The `moconv` command."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """So that a plain `kill` also leaves no temporary files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0, 1 for a model that cannot be converted, 2 for wrong usage."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow the start
    # Imports and a conversion make many objects and drop few, so collecting is wasted.
    was_collecting = gc.isenabled()
    gc.disable()
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a name must not fail a locale that cannot show it
            stream.reconfigure(errors="backslashreplace")
    try:
        from moconv.cli.commands import moconv

        with _termination_as_interrupt():
            moconv.main(arguments, prog_name="moconv")
    finally:
        if was_collecting:
            gc.enable()
