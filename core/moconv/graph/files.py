"""The files that a model's weights stay in until they are written."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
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
            raise ConversionError(
                f"{path} is not a plain file", advice="Name the model's own file."
            )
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
        return ConversionError(
            f"{self.path} has changed since it was read", advice="Convert it again."
        )


def _version(status: os.stat_result) -> Ints:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Checksum:
    """The CRC that a file stores for some of its bytes.

    `crc` takes bytes and the CRC of those before them, as `zlib.crc32` does.
    """

    def __init__(
        self, covered: "FileRange", crc: Callable[[bytes, int], int], expected: int, name: str
    ) -> None:
        self.covered = covered
        self._crc = crc
        self._expected = expected
        self._name = name
        self._has_passed = False

    def checked(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Pass on the pieces of all the covered bytes, and the last only if the CRC is right.

        A piece that has just been read is still in the cache, so this costs next to nothing.
        """
        found, left = 0, self.covered.size
        for piece in pieces:
            found, left = self._crc(piece, found), left - len(piece)
            if not left:
                self._compare(found)
            yield piece

    def check_once(self) -> None:
        """For a reader of only a part."""
        if not self._has_passed:
            deque(self.checked(self.covered.pieces()), maxlen=0)

    def _compare(self, found: int) -> None:
        if found != self._expected:
            raise ConversionError(
                f"{str(self.covered.file.path)!r} is damaged: {self._name!r} does not match its "
                "checksum",
                advice="Copy or download it again.",
            )
        self._has_passed = True


class FileRange(NamedTuple):
    """`LazyData` that lies in a file as it is."""

    file: SourceFile
    offset: int
    size: int
    checksum: Checksum | None = None
    """It covers the range, and perhaps more. Reading fails if it does not match."""

    def with_checksum(self, crc: Callable[[bytes, int], int], value: int, name: str) -> "FileRange":
        return self._replace(checksum=Checksum(self, crc, value, name))

    def read(self) -> bytes:
        with self.file.open() as file:
            file.seek(self.offset)
            return b"".join(self._checked([file.read(self.size)]))

    def pieces(self, step: int = PIECE_SIZE) -> Iterator[bytes]:
        return iter(self._checked(self._unchecked_pieces(step)))

    def _unchecked_pieces(self, step: int) -> Iterator[bytes]:
        with self.file.open() as file:
            file.seek(self.offset)
            for at in range(0, self.size, step):
                size = min(step, self.size - at)
                if len(piece := file.read(size)) < size:
                    raise self.file.changed()
                yield piece

    def _checked(self, pieces: Iterable[bytes]) -> Iterable[bytes]:
        if self.checksum and self.size == self.checksum.covered.size:
            return self.checksum.checked(pieces)
        if self.checksum:
            self.checksum.check_once()
        return pieces

    def identity(self, identity_of: Callable[[Any], Hashable]) -> Hashable:
        return self
