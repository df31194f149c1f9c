"""Constant data, held in memory or left in the model's file until it is written."""

import os
from collections.abc import Iterator
from io import BufferedReader
from math import prod
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple, TypeAlias

import numpy as np

from moconv.errors import ConversionError
from moconv.errors.not_models import HEAD_SIZE, refuse_stand_in
from moconv.graph.types import Array, ElementType, Ints, type_of

_BAND_WIDTH = 24
_LEAST_PIECE = 64 * 1024
_PIECE = 512 * 1024  # bytes at a time: small enough to stay in the processor's cache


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
            for at in range(0, self.size, _PIECE):
                size = min(_PIECE, self.size - at)
                if len(piece := file.read(size)) < size:
                    raise self.file.changed()
                yield piece


class Permuted(NamedTuple):
    """The elements of a tensor with its axes in another order, which are moved only when read."""

    tensor: "Tensor"
    order: Ints

    @property
    def size(self) -> int:
        return self.tensor.nbytes

    def read(self) -> bytes:
        return b"".join(self.pieces())

    def pieces(self) -> Iterator[bytes]:
        """Copying a narrow band first keeps it in the cache, which is four times as fast."""
        array, axis = self.tensor.read(), self.order[0]
        width = max(_BAND_WIDTH, _LEAST_PIECE * array.shape[axis] // self.size)
        for band in np.split(array, range(width, array.shape[axis], width), axis):
            yield band.copy().transpose(self.order).tobytes()


class Scaled(NamedTuple):
    """Float32 elements in equal runs, each of which is multiplied by its factor when it is read."""

    tensor: "Tensor"
    factors: bytes

    @property
    def size(self) -> int:
        return self.tensor.nbytes

    def read(self) -> bytes:
        return b"".join(self.pieces())

    def pieces(self) -> Iterator[bytes]:
        factors, rest = np.frombuffer(self.factors, "<f4")[:, None], b""
        length = self.size // len(self.factors)
        for piece in pieces(self.tensor.data):
            rest += piece
            count = len(rest) // 4 // length
            runs = np.ndarray((count, length), "<f4", rest)
            with np.errstate(all="ignore"):
                scaled = runs * factors[:count]
            yield scaled.tobytes()
            factors, rest = factors[count:], rest[runs.nbytes :]


Data: TypeAlias = bytes | FileRange | Permuted | Scaled


def pieces(data: Data) -> Iterator[bytes]:
    """Each holds whole elements."""
    if isinstance(data, bytes):
        return (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
    return data.pieces()


class Tensor:
    """Little-endian, row-major elements."""

    __slots__ = ("data", "nbytes", "shape", "type")

    def __init__(self, type: ElementType, shape: Ints, data: Data) -> None:
        self.type = type
        self.shape = shape
        self.data = data
        self.nbytes: int = len(data) if isinstance(data, bytes) else data.size
        if shape and min(shape) < 0:
            raise ConversionError(f"its shape {list(shape)} has a negative size")
        needed = -(-prod(shape) * type.bits // 8)
        if self.nbytes != needed:
            raise ConversionError(
                f"it holds {self.nbytes} bytes, but {type}{list(shape)} takes {needed}"
            )

    @classmethod
    def of(cls, array: Array) -> "Tensor":
        return cls(type_of(array), array.shape, array.tobytes())

    def permuted(self, order: Ints) -> "Tensor":
        """With its axes in another order. The elements are moved only when they are read."""
        return Tensor(self.type, tuple([self.shape[axis] for axis in order]), Permuted(self, order))

    def scaled(self, factors: Array) -> "Tensor":
        """With a float32 factor for each of as many equal runs of its elements."""
        return (
            Tensor(self.type, self.shape, Scaled(self, factors.tobytes())) if self.nbytes else self
        )

    def read(self) -> Array:
        """The elements as a read-only array. This loads a tensor that was left in its file."""
        if self.type.numpy is None and self.type.is_float:
            raise ConversionError(f"a constant of type {self.type} cannot be used here")
        data = self.data if isinstance(self.data, bytes) else self.data.read()
        if self.type.numpy is None:
            return _unpacked(data, self.type)[: prod(self.shape)].reshape(self.shape)
        return np.ndarray(self.shape, self.type.numpy, data)


def _unpacked(data: bytes, type: ElementType) -> Array:
    """A byte for each element. Shifting it down from the top extends its sign."""
    upward = np.arange(8 - type.bits, -1, -type.bits, dtype=np.uint8)
    at_top = (np.frombuffer(data, np.uint8)[:, None] << upward).ravel()
    return at_top.view(np.int8 if type.limits[0] else np.uint8) >> 8 - type.bits
