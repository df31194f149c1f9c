"""The `moconv` command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from moconv.cli.commands import moconv


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0, 1 for a model that cannot be converted, 2 for wrong usage."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow the start
    # A conversion makes many objects and drops few, so collecting, now or at exit, is wasted.
    was_collecting = gc.isenabled()
    gc.disable()
    atexit.register(gc.freeze)
    try:
        moconv.main(arguments, prog_name="moconv")
    finally:
        if was_collecting:
            gc.enable()
