"""Constant data, held in memory or left in the model's file until it is written."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from math import gcd, prod
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from moconv.errors import ConversionError
from moconv.graph.files import PIECE_SIZE, FileRange
from moconv.graph.types import Array, ElementType, Ints, bf16, type_of

_BAND_WIDTH = 24
_LEAST_PIECE = 64 * 1024


class LazyData(Hashable, Protocol):
    """A tensor's bytes, which are read or computed only as they are written."""

    @property
    def size(self) -> int:
        """The number of bytes."""

    def pieces(self) -> Iterator[bytes]:
        """The bytes in order. Each piece holds whole elements, and should be under a megabyte."""

    def identity(self, identity_of: Callable[["Data"], Hashable]) -> Hashable:
        """What the bytes depend on, so that equal tensors are stored once.

        `identity_of` gives that of other data, such as the data that this is computed from.
        """


Data: TypeAlias = bytes | LazyData


def pieces(data: Data) -> Iterator[bytes]:
    """Each holds whole elements."""
    if isinstance(data, bytes):
        return (data[at : at + PIECE_SIZE] for at in range(0, len(data), PIECE_SIZE))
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

    @classmethod
    def joined(cls, parts: Sequence["Tensor"]) -> "Tensor":
        """Tensors of one type, joined along their first axis as they are read."""
        shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
        if any((part.type, part.shape[1:]) != (parts[0].type, shape[1:]) for part in parts):
            raise ConversionError("tensors that differ in type or width cannot be joined")
        data = Joined(tuple(part.data for part in parts), sum(part.nbytes for part in parts))
        return cls(parts[0].type, shape, data) if len(parts) > 1 else parts[0]

    def sliced(self, start: int, stop: int) -> "Tensor":
        """Some entries of its first axis, which must be of whole bytes."""
        step, data = self.nbytes // self.shape[0], self.data
        offset, size = start * step, (stop - start) * step
        part: Data = (
            data._replace(offset=data.offset + offset, size=size)
            if isinstance(data, FileRange)
            else self._whole()[offset : offset + size]
        )
        return Tensor(self.type, (stop - start, *self.shape[1:]), part)

    def read(self) -> Array:
        """The elements as an array, which loads a tensor that was left in its file.

        bfloat16 is widened to float32, and integers of under 8 bits to bytes.
        """
        return _decoded(self._whole(), self.type, self.shape)

    def rows(self, length: int, block_size: int = PIECE_SIZE // 4) -> Iterator[Array]:
        """The elements as `read` gives them, in matrices of whole rows of this length.

        Only one such block, of about `block_size` elements, is in memory at a time.
        """
        if not self.nbytes:
            return
        if length < 1 or prod(self.shape) % length:
            raise ValueError(f"{list(self.shape)} has no rows of {length} elements")
        row_bits, left = length * self.type.bits, prod(self.shape) // length
        together = 8 // gcd(row_bits, 8)  # so many rows end at a byte's end
        height, data = max(block_size // length // together, 1) * together, self.data
        step = height * row_bits // 8
        held: list[bytes] = []
        size = 0
        for piece in data.pieces(step) if isinstance(data, FileRange) else pieces(data):
            held.append(piece)
            size += len(piece)
            count = min(size * 8 // row_bits, left)
            count -= count % together if count < left else 0
            if count >= min(height, left):
                block, end = b"".join(held), count * row_bits // 8
                yield _decoded(block, self.type, (count, length))
                held, size, left = [block[end:]] if end < size else [], size - end, left - count

    def _whole(self) -> bytes:
        if isinstance(self.data, bytes):
            return self.data
        return (
            self.data.read() if isinstance(self.data, FileRange) else b"".join(self.data.pieces())
        )


class Permuted(NamedTuple):
    """The elements of a tensor with its axes in another order."""

    tensor: Tensor
    order: Ints

    @property
    def size(self) -> int:
        return self.tensor.nbytes

    def pieces(self) -> Iterator[bytes]:
        """Copying a narrow band first keeps it in the cache, which is four times as fast."""
        tensor, axis = self.tensor, self.order[0]
        array = np.ndarray(tensor.shape, f"u{tensor.type.bits // 8}", tensor._whole())
        width = max(_BAND_WIDTH, _LEAST_PIECE * array.shape[axis] // self.size)
        for band in np.split(array, range(width, array.shape[axis], width), axis):
            yield band.copy().transpose(self.order).tobytes()

    def identity(self, identity_of: Callable[[Data], Hashable]) -> Hashable:
        return identity_of(self.tensor.data), self.tensor.shape, self.order


class Joined(NamedTuple):
    """The bytes of some tensors, one after the other."""

    parts: tuple[Data, ...]
    size: int

    def pieces(self) -> Iterator[bytes]:
        return (piece for part in self.parts for piece in pieces(part))

    def identity(self, identity_of: Callable[[Data], Hashable]) -> Hashable:
        return tuple(map(identity_of, self.parts))


class Scaled(NamedTuple):
    """Float32 elements in equal runs, each of which is multiplied by its factor."""

    tensor: Tensor
    factors: bytes

    @property
    def size(self) -> int:
        return self.tensor.nbytes

    def pieces(self) -> Iterator[bytes]:
        factors = np.frombuffer(self.factors, "<f4")[:, None]
        for runs in self.tensor.rows(self.size // len(self.factors)):
            with np.errstate(all="ignore"):
                scaled = runs * factors[: len(runs)]
            yield scaled.tobytes()
            factors = factors[len(runs) :]

    def identity(self, identity_of: Callable[[Data], Hashable]) -> Hashable:
        return identity_of(self.tensor.data), self.factors


def _decoded(data: bytes, type: ElementType, shape: Ints) -> Array:
    if type.numpy is not None:
        return np.ndarray(shape, type.numpy, data)
    if type is bf16:  # the upper half of a float32
        halves = np.frombuffer(data, "<u2", prod(shape))
        return np.ndarray(shape, np.float32, np.left_shift(halves, 16, dtype=np.uint32))
    return _unpacked(data, type)[: prod(shape)].reshape(shape)


def _unpacked(data: bytes, type: ElementType) -> Array:
    """A byte for each element. Shifting it down from the top extends its sign."""
    upward = np.arange(8 - type.bits, -1, -type.bits, dtype=np.uint8)
    at_top = (np.frombuffer(data, np.uint8)[:, None] << upward).ravel()
    return at_top.view(np.int8 if type.limits[0] else np.uint8) >> 8 - type.bits
