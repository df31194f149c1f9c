"""The files that a model's weights stay in until they are written."""

import os
from collections.abc import Callable, Hashable, Iterator
from io import BufferedReader
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from moconv.errors import ConversionError
from moconv.errors.not_models import HEAD_SIZE, refuse_stand_in
from moconv.graph.types import Ints

PIECE_SIZE = 512 * 1024
"""Bytes at a time: few enough to stay in the processor's cache."""


class SourceFile:
    """A file that weights are read from, which must not change while a model refers to it."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        status = self.path.stat()
        self.size = status.st_size
        self._version = _version(status)
        if not S_ISREG(status.st_mode):
            raise ConversionError(f"{path} is not a plain file. Name the model's own file.")
        self.head = FileRange(self, 0, HEAD_SIZE).read()
        refuse_stand_in(self.head, repr(path.name))

    def read(self) -> bytes:
        return FileRange(self, 0, self.size).read()

    def open(self) -> BufferedReader:
        file = self.path.open("rb")
        if _version(os.fstat(file.fileno())) != self._version:
            file.close()
            raise self.changed()
        return file

    def changed(self) -> ConversionError:
        return ConversionError(f"{self.path} has changed since it was read. Convert it again.")


def _version(status: os.stat_result) -> Ints:
    return status.st_ino, status.st_size, status.st_mtime_ns


class FileRange(NamedTuple):
    """`LazyData` that lies in a file as it is."""

    file: SourceFile
    offset: int
    size: int

    def read(self) -> bytes:
        with self.file.open() as file:
            file.seek(self.offset)
            return file.read(self.size)

    def pieces(self) -> Iterator[bytes]:
        with self.file.open() as file:
            file.seek(self.offset)
            for at in range(0, self.size, PIECE_SIZE):
                size = min(PIECE_SIZE, self.size - at)
                if len(piece := file.read(size)) < size:
                    raise self.file.changed()
                yield piece

    def identity(self, identity_of: Callable[[Any], Hashable]) -> Hashable:
        return self
