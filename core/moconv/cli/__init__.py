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

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """So that a plain `kill` or a closed terminal also leaves no temporary files."""
    is_main = threading.current_thread() is threading.main_thread()
    handled = [x for x in _ENDINGS if is_main and signal.getsignal(x) is signal.SIG_DFL]

    def interrupt(*_: object) -> None:
        for ending in handled:  # a terminal hangs up twice, which must not cut the cleaning short
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in handled:
        signal.signal(ending, interrupt)
    try:
        yield
    finally:
        for ending in handled:
            signal.signal(ending, signal.SIG_DFL)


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
