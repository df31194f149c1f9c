"""A weight as three tensors, which are computed block by block as they are written."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain
from math import prod
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from moconv.compression import grids
from moconv.compression.rounding import Rounder, Weight
from moconv.errors import ConversionError
from moconv.graph import ElementType, Ints, Tensor
from moconv.graph.files import PIECE_SIZE
from moconv.graph.tensor import Data

_MOST_WAITING = 2**22
"""Bytes of scales or zero points in memory. More wait for the writer in a temporary file."""


class Quantized:
    """The tensors `levels`, `scale` and `zero`, which broadcast as (levels - zero) * scale.

    Where the axis has several groups, it is split into two: the groups, and their members. The
    scales and zero points are found along with the levels, so write those first.
    """

    def __init__(self, weight: Weight, rounder: Rounder) -> None:
        self.weight = weight
        self._rounder = rounder
        self._waiting: dict[str, IO[bytes]] = {}
        shape, (axis, group, type) = weight.source.shape, weight.scheme
        before = (*shape[:axis], shape[axis] // group) if weight.is_grouped else shape[:axis]
        self.levels = self._part("levels", type, (*before, group, *shape[axis + 1 :]))
        self.scale = self._part("scale", weight.scale_type, (*before, 1, *shape[axis + 1 :]))
        self.zero = self._part("zero", type, self.scale.shape)

    def _part(self, name: str, type: ElementType, shape: Ints) -> Tensor:
        return Tensor(type, shape, Part(self, name, -(-prod(shape) * type.bits // 8)))

    def pieces(self, part: str) -> Iterator[bytes]:
        if part == "levels":
            yield from self._levels()
            return
        if part not in self._waiting:
            deque(self._levels(), maxlen=0)
        with self._waiting.pop(part) as file:
            file.seek(0)
            for piece in iter(partial(file.read, PIECE_SIZE), b""):
                is_zero = part == "zero"
                yield grids.packed(np.frombuffer(piece, "u1"), self.zero.type) if is_zero else piece

    def _levels(self) -> Iterator[bytes]:
        scales, zeros = (SpooledTemporaryFile(_MOST_WAITING) for _ in range(2))  # noqa: SIM115
        faint = 0
        for grid, levels in chain.from_iterable(self._rounder.rounded(self.weight)):
            if grid:
                scales.write(grid.stored_scale.tobytes())
                zeros.write(grid.zero.astype(np.uint8).tobytes())
                faint += grid.faint
            yield levels
        if faint > 0:
            raise ConversionError(
                f"the weights {self.weight.name!r}: most are too small for float16 scales",
                advice=grids.USE_WHOLE_ROWS,
            )
        self._waiting = {"scale": scales, "zero": zeros}


class Part(NamedTuple):
    """The `LazyData` of the levels, the scales or the zero points."""

    whole: Quantized
    name: str
    size: int

    def pieces(self) -> Iterator[bytes]:
        return self.whole.pieces(self.name)

    def identity(self, identity_of: Callable[[Data], Hashable]) -> Hashable:
        _, source, scheme = self.whole.weight
        return identity_of(source.data), source.type, source.shape, scheme, self.name
