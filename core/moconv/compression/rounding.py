"""Cuts a weight into jobs that each round a block of it, and runs those on several cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from math import prod
from operator import itemgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from moconv.background import in_parallel
from moconv.compression import grids
from moconv.errors import within
from moconv.graph import Array, ElementType, Tensor, types

_BLOCK = 2**20
"""Weights in a job. With fewer, threads would spend their time on waking each other."""
_STRIP = 2**18
"""Weights that are worked on at once, which fit the processor's cache."""
_MOST_HELD = 2**22
"""A group that lies across more weights than these is read twice: for its range, and its levels."""


class Scheme(NamedTuple):
    """Each `group` of weights in a row along `axis` shares a scale and a zero point."""

    axis: int
    group: int
    type: ElementType


class Weight(NamedTuple):
    name: str
    source: Tensor
    scheme: Scheme

    @property
    def is_grouped(self) -> bool:
        return self.scheme.group < self.source.shape[self.scheme.axis]

    @property
    def scale_type(self) -> ElementType:
        """One scale for a whole axis takes next to no room."""
        return types.f16 if self.is_grouped else types.f32

    @property
    def columns(self) -> int:
        """How many groups lie side by side."""
        return prod(self.source.shape[self.scheme.axis + 1 :])


Rounded: TypeAlias = list[tuple[grids.Grid | None, bytes]]
"""Runs of levels, each with the grids of the groups that begin in it."""


class Rounder:
    """Works ahead of the writer, through the weights in the order that it is likely to ask."""

    def __init__(self, weights: Sequence[Weight]) -> None:
        self._places = {weight: at for at, weight in enumerate(weights)}
        self._ahead = groupby(_results(weights), itemgetter(0))
        self._reached = 0
        # Once glibc has freed so large a block, it keeps smaller ones for reuse. Else it would give
        # each back to the system, and the page faults would take a fifth of the time.
        np.empty(_MOST_HELD * 5, np.uint8)

    def rounded(self, weight: Weight) -> Iterator[Rounded]:
        if self._places[weight] < self._reached:
            return map(itemgetter(1), _results([weight]))
        self._reached = self._places[weight] + 1
        return map(itemgetter(1), next(found for x, found in self._ahead if x == weight))


def _results(weights: Sequence[Weight]) -> Iterator[tuple[Weight, Rounded]]:
    def run(weight: Weight, job: Callable[[], Rounded]) -> tuple[Weight, Rounded]:
        with within(f"the weights {weight.name!r}"):
            return weight, job()

    return in_parallel(partial(run, x, job) for x in weights for job in _jobs(x))


def _jobs(weight: Weight) -> Iterator[Callable[[], Rounded]]:
    """Each has been read by the time that it is yielded."""
    (_, group, type), columns = weight.scheme, weight.columns
    if columns == 1 or group * columns <= _MOST_HELD:
        for block in weight.source.rows(group * columns, _BLOCK):
            yield partial(_whole_groups, block.reshape(-1, group, columns), weight)
        return
    for scouted, again in zip(_blocks_by_group(weight), _blocks_by_group(weight), strict=True):
        with within(f"the weights {weight.name!r}"):
            grid = _grid_of(scouted, weight)
        yield partial(list, [(grid, b"")])
        yield from (partial(_on_grid, block, grid, type) for block in again)


def _whole_groups(groups: Array, weight: Weight) -> Rounded:
    rounded: Rounded = []
    step = max(_STRIP // groups[0].size, 1)
    for start in range(0, len(groups), step):
        some = grids.as_float32(groups[start : start + step])
        grid = _grid_of(iter([some]), weight)
        rounded += [(grid, b""), *_on_grid(some, grid, weight.scheme.type)]
    return rounded


def _grid_of(parts: Iterator[Array], weight: Weight) -> grids.Grid:
    """The grid of groups whose members come in parts."""
    low, high = reduce(
        lambda a, b: (np.minimum(a[0], b[0]), np.maximum(a[1], b[1])), map(grids.ranges, parts)
    )
    return grids.fitted(low, high, weight.scheme.type, weight.scale_type)


def _on_grid(groups: Array, grid: grids.Grid, type: ElementType) -> Rounded:
    """A single group is taken in strips of an even number of rows, which end at a byte's end."""
    count, members, columns = groups.shape
    step = members if count > 1 else max(_STRIP // columns // 2, 1) * 2
    strips = (groups[:, at : at + step] for at in range(0, members, step))
    return [(None, grids.levels(strip, grid, type)) for strip in strips]


def _blocks_by_group(weight: Weight) -> Iterator[Iterator[Array]]:
    """For each group, its rows in blocks that end at a byte's end."""
    together = 8 // weight.scheme.type.bits
    height = weight.scheme.group // together

    def numbered() -> Iterator[tuple[int, Array]]:
        done = 0
        for rows in map(grids.as_float32, weight.source.rows(together * weight.columns, _BLOCK)):
            for block in np.split(rows, range(height - done % height, len(rows), height)):
                yield done // height, block.reshape(1, -1, weight.columns)
                done += len(block)

    return (map(itemgetter(1), blocks) for _, blocks in groupby(numbered(), itemgetter(0)))
