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

from moconv.conversion.garbage import collection_paused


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
    atexit.register(gc.freeze)  # collecting at exit is wasted
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a name must not fail a locale that cannot show it
            stream.reconfigure(errors="backslashreplace")
    with collection_paused(), _termination_as_interrupt():
        from moconv.cli.commands import moconv  # imports, too, are faster in the pause

        moconv.main(arguments, prog_name="moconv")
