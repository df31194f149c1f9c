"""A weight as integers, which are computed block by block as they are written."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial, reduce
from itertools import groupby
from math import prod
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from moconv.background import in_parallel
from moconv.compression import grids
from moconv.errors import ConversionError, within
from moconv.graph import Array, ElementType, Ints, Tensor, types
from moconv.graph.files import PIECE_SIZE
from moconv.graph.tensor import Data

_LARGEST_BLOCK = 2**19
"""Weights. A group of more is taken in strips."""
_MOST_HELD = 2**23
"""Weights. A group of more is read once for its range, and again for its levels."""
_MOST_WAITING = 2**22
"""Bytes of scales or zero points in memory. More wait for the writer in a temporary file."""


class Scheme(NamedTuple):
    """Each `group` of weights in a row along `axis` shares a scale and a zero point."""

    axis: int
    group: int
    type: ElementType


class Quantized:
    """The tensors `levels`, `scale` and `zero`, which broadcast as (levels - zero) * scale.

    Where the axis has several groups, it is split into two: the groups, and their members. Scales
    are then float16. One for the whole axis takes next to no room, and so is float32.

    The scales and zero points are found along with the levels, so write those first.
    """

    def __init__(self, name: str, source: Tensor, scheme: Scheme) -> None:
        self.name, self.source, self.scheme = name, source, scheme
        before, (length, *after) = source.shape[: scheme.axis], source.shape[scheme.axis :]
        self.is_grouped = scheme.group < length
        groups = (length // scheme.group,) if self.is_grouped else ()
        self._columns = prod(after)
        self._waiting: dict[str, IO[bytes]] = {}
        self.levels = self._part("levels", scheme.type, (*before, *groups, scheme.group, *after))
        shape = (*before, *groups, 1, *after)
        self.scale = self._part("scale", types.f16 if self.is_grouped else types.f32, shape)
        self.zero = self._part("zero", scheme.type, shape)

    def _part(self, name: str, type: ElementType, shape: Ints) -> Tensor:
        return Tensor(type, shape, Part(self, name, -(-prod(shape) * type.bits // 8)))

    def pieces(self, part: str) -> Iterator[bytes]:
        if part == "levels":
            yield from self._levels()
            return
        if part not in self._waiting:
            for _ in self._levels():
                pass
        with self._waiting.pop(part) as file:
            file.seek(0)
            for piece in iter(partial(file.read, PIECE_SIZE), b""):
                is_zero = part == "zero"
                yield grids.packed(np.frombuffer(piece, "u1"), self.zero.type) if is_zero else piece

    def _levels(self) -> Iterator[bytes]:
        scales, zeros = (SpooledTemporaryFile(_MOST_WAITING) for _ in range(2))  # noqa: SIM115
        is_wide = self._columns > 1 and self.scheme.group * self._columns > _LARGEST_BLOCK
        faint = 0
        with within(f"the weights {self.name!r}"):
            for grid, levels in self._by_strips() if is_wide else self._by_groups():
                if grid:
                    scales.write(grid.scale.astype(self.scale.type.numpy).tobytes())
                    zeros.write(grid.zero.astype(np.uint8).tobytes())
                    faint += grid.faint
                yield levels
            if faint > 0:
                raise ConversionError(
                    "most are too small for float16 scales",
                    advice="Use --compress-weights int8 without a group size.",
                )
        self._waiting = {"scale": scales, "zero": zeros}

    def _by_groups(self) -> Iterator[tuple[grids.Grid, bytes]]:
        def rounded(block: Array) -> tuple[grids.Grid, bytes]:
            groups = grids.as_float32(block).reshape(len(block), -1, self._columns)
            grid = grids.fitted(*grids.ranges(groups), self.scheme.type, self.scale.type)
            return grid, grids.levels(groups, grid, self.scheme.type)

        return in_parallel(rounded, self.source.rows(self.scheme.group * self._columns))

    def _by_strips(self) -> Iterator[tuple[grids.Grid | None, bytes]]:
        """A group's levels can be found only once all its rows have been seen."""
        is_held, again = self.scheme.group * self._columns <= _MOST_HELD, self._strips()
        for group in self._strips():
            strips = list(group) if is_held else group
            low, high = reduce(_widest, in_parallel(grids.ranges, strips))
            grid = grids.fitted(low, high, self.scheme.type, self.scale.type)
            yield grid, b""
            rounded = partial(grids.levels, grid=grid, type=self.scheme.type)
            for levels in in_parallel(rounded, strips if is_held else next(again)):
                yield None, levels

    def _strips(self) -> Iterator[Iterator[Array]]:
        """For each group, its rows in blocks that end at a byte's end."""
        together = 8 // self.scheme.type.bits
        height = self.scheme.group // together

        def numbered() -> Iterator[tuple[int, Array]]:
            done = 0
            for block in map(grids.as_float32, self.source.rows(together * self._columns)):
                for strip in np.split(block, range(height - done % height, len(block), height)):
                    yield done // height, strip.reshape(1, -1, self._columns)
                    done += len(strip)

        return (map(itemgetter(1), strips) for _, strips in groupby(numbered(), itemgetter(0)))


def _widest(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


class Part(NamedTuple):
    """The `LazyData` of the levels, the scales or the zero points."""

    whole: Quantized
    name: str
    size: int

    def pieces(self) -> Iterator[bytes]:
        return self.whole.pieces(self.name)

    def identity(self, identity_of: Callable[[Data], Hashable]) -> Hashable:
        source = self.whole.source
        return identity_of(source.data), source.type, source.shape, self.whole.scheme, self.name
