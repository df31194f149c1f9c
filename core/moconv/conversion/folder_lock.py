"""Lets one thread or process at a time swap files in a folder."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moconv.errors import ConversionError

_PATIENCE = 30  # seconds, where a swap takes milliseconds
_PAUSE = 0.005


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for the folder's lock. The system releases it however the process ends."""
    deadline = time.monotonic() + _PATIENCE
    while (descriptor := _try_lock(folder)) is None:
        if time.monotonic() > deadline:
            raise ConversionError(
                f"another program keeps {folder} locked", advice="End it, and try again."
            )
        time.sleep(_PAUSE)
    try:
        yield
    finally:
        os.close(descriptor)


if sys.platform == "win32":

    def _try_lock(folder: Path) -> int | None:
        """Windows cannot lock a folder, but removes a temporary file once it is closed."""
        try:
            return os.open(folder / ".moconv-lock.tmp", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except (FileExistsError, PermissionError):
            return None

else:
    import fcntl

    def _try_lock(folder: Path) -> int | None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        except OSError:
            pass  # some network file systems have no locks, and saving must work there too
        return descriptor
