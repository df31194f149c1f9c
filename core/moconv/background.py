"""Work for other cores, while the first reads what comes next: converting, and writing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import Queue
from threading import Thread
from typing import TYPE_CHECKING, BinaryIO, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

_Result = TypeVar("_Result")

_BATCH_SIZE = 256 * 1024
_WAITING_BATCHES = 8
_MOST_THREADS = 3
"""More would wait for the one that reads, or for Python's lock."""


class BackgroundFile:
    """What is written must not change afterwards. An error surfaces in a later call."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._end = self._handed_over = file.tell()
        self._batch: list[bytes | memoryview] = []
        self._batches: Queue[list[bytes | memoryview]] = Queue(_WAITING_BATCHES)
        self._thread: Thread | None = None
        self._error: Exception | None = None

    def tell(self) -> int:
        return self._end

    def write(self, data: bytes | memoryview) -> None:
        self._batch.append(data)
        self._end += memoryview(data).nbytes
        if self._end - self._handed_over >= _BATCH_SIZE:
            self._raise_error()
            if self._thread is None:
                thread = Thread(target=self._store_batches, daemon=True)
                thread.start()
                self._thread = thread
            self._batches.put(self._batch)
            self._batch, self._handed_over = [], self._end

    def truncate(self, size: int) -> None:
        """Take back what lies behind this place, and go on from there."""
        self.flush()
        self._end = self._handed_over = self._file.truncate(self._file.seek(size))

    def flush(self) -> None:
        self.stop()
        self._raise_error()
        self._file.writelines(self._batch)
        self._batch = []

    def stop(self) -> None:
        if self._thread:
            self._batches.put([])
            self._thread.join()
            self._thread = None

    def _store_batches(self) -> None:
        while batch := self._batches.get():
            try:
                self._file.writelines(batch)
            except Exception as error:  # it goes on taking batches, so that none waits forever
                self._error = self._error or error

    def _raise_error(self) -> None:
        if self._error:
            raise self._error


@contextmanager
def in_background(file: BinaryIO) -> Iterator[BackgroundFile]:
    background = BackgroundFile(file)
    try:
        yield background
        background.flush()
    finally:
        background.stop()


def in_parallel(jobs: Iterable[Callable[[], _Result]]) -> Iterator[_Result]:
    """Their results in order, from several threads. Only a few are taken ahead of the reader."""
    from concurrent.futures import ThreadPoolExecutor

    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads)  # its threads end once it is dropped
    started: deque[Future[_Result]] = deque()
    for job in jobs:
        started.append(pool.submit(job))
        if len(started) > threads + 1:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
