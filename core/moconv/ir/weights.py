"""Streams tensors into the .bin file, storing equal ones once."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from moconv.graph import FileRange, Tensor
from moconv.graph.tensor import Data, Permuted

_PIECE = 512 * 1024  # bytes at a time: small enough to stay in the processor's cache
_SAMPLE = 256
_ALIGNMENT = 64


class WeightsFile:
    def __init__(self, file: BinaryIO, advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance
        self._end = 0
        self._offsets: dict[tuple[object, bool], int | None] = {}
        self._first_alike: dict[tuple[int, bytes], FileRange] = {}
        self._digests: dict[FileRange, bytes] = {}
        self._by_digest: dict[bytes, FileRange] = {}

    def add(self, tensor: Tensor) -> int:
        """Store a tensor as it is, and return its offset."""
        key = self._identity(tensor.data), False
        if (offset := self._offsets.get(key)) is None:
            offset = self._offsets[key] = self._align(tensor.nbytes)
            copied = self._copy_in_kernel(tensor.data) if isinstance(tensor.data, FileRange) else 0
            self._file.writelines(_pieces(tensor.data, copied))
            self._end = offset + tensor.nbytes
            self._advance(tensor.nbytes)
        return offset

    def add_halved(self, tensor: Tensor) -> int | None:
        """Store a float32 tensor as float16. None where float16 cannot hold it."""
        from moconv.ir.compression import Halver

        key = self._identity(tensor.data), True
        if key not in self._offsets:
            offset, halver = self._align(tensor.nbytes), Halver(tensor.nbytes // 4)
            for piece in _pieces(tensor.data):
                self._file.write(halver.convert(np.frombuffer(piece, "<f4")).data)
                self._advance(len(piece))
            self._offsets[key] = offset if halver.fits else None
            if halver.fits:
                self._end = offset + tensor.nbytes // 2
            else:
                self._file.truncate(self._file.seek(self._end))
        return self._offsets[key]

    def _align(self, size: int) -> int:
        self._end += self._file.write(bytes(-self._end % (_ALIGNMENT if size >= _ALIGNMENT else 8)))
        return self._end

    def _identity(self, data: Data) -> object:
        """Equal for equal contents. A range is read in full only if another begins like it."""
        if isinstance(data, bytes):
            return data
        if isinstance(data, Permuted):
            return self._identity(data.tensor.data), data.tensor.shape, data.order
        sample = data.size, data._replace(size=min(data.size, _SAMPLE)).read()
        first = self._first_alike.setdefault(sample, data)
        if first == data:
            return first
        self._by_digest.setdefault(self._digest(first), first)
        return self._by_digest.setdefault(self._digest(data), data)

    def _digest(self, data: FileRange) -> bytes:
        import hashlib

        if data not in self._digests:
            hasher = hashlib.sha256()
            for piece in _pieces(data):
                hasher.update(piece)
            self._digests[data] = hasher.digest()
        return self._digests[data]

    def _copy_in_kernel(self, data: FileRange) -> int:
        """Copy what the system can, which may be nothing, and return the number of bytes."""
        if not hasattr(os, "copy_file_range"):
            return 0
        self._file.flush()
        copied = 0
        with data.file.open() as source, suppress(OSError):
            while count := os.copy_file_range(
                source.fileno(), self._file.fileno(), data.size - copied,
                data.offset + copied, self._end + copied,
            ):  # fmt: skip
                copied += count
        self._file.seek(self._end + copied)
        return copied


def _pieces(data: Data, start: int = 0) -> Iterator[bytes]:
    if not isinstance(data, FileRange):
        for whole in [data] if isinstance(data, bytes) else data.pieces():
            yield from (whole[at : at + _PIECE] for at in range(0, len(whole), _PIECE))
    elif start < data.size:
        with data.file.open() as source:
            source.seek(data.offset + start)
            for at in range(start, data.size, _PIECE):
                size = min(_PIECE, data.size - at)
                piece = source.read(size)
                if len(piece) < size:
                    raise data.file.changed()
                yield piece
