"""Operators that sort, or search among sorted elements."""

from collections.abc import Sequence
from math import inf
from typing import Any, Literal

from moconv import ops
from moconv.graph import Value, types
from moconv.graph.dims import normal_axis
from moconv.lowerings import sets
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.basics import (
    cast,
    move_axis,
    shape_of,
    size,
    slice_axis,
    unsqueeze,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Number, Size, as_numbers, promoted, typed
from moconv_torch.extractors.reductions import count_nonzero

extractor = Extractors(by_name=True)


@extractor("aten.topk")
def topk(
    x: Value, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Sequence[Value]:
    """NaN counts as the largest. In the runtime's op it would upset the order of the others."""
    mode = "max" if largest else "min"
    if not x.type.is_float:
        return ops.TopK(as_numbers(x), k, axis=dim, mode=mode)
    keys = ops.Select(ops.IsNaN(x), inf, ops.Minimum(at_least_f32(x), types.LARGEST_F32))
    _, places = ops.TopK(keys, k, axis=dim, mode=mode)
    return ops.GatherElements(x, places, axis=dim), places


@extractor("aten.sort")
def sort(x: Value, dim: int = -1, descending: bool = False, stable: bool = True) -> Sequence[Value]:
    return topk(x, size(x, dim), dim, descending)


@extractor("aten.argsort", passes_on=sort)
def argsort(**arguments: Any) -> Value:
    return sort(**arguments)[1]


@extractor("aten.msort")
def msort(x: Value) -> Value:
    return sort(x, 0)[0]


def _at_rank(x: Value, rank: Value, dim: int, keepdim: bool) -> list[Value]:
    """The element at a place in the sorted order, and its index. The rank has the axis too."""
    rank = ops.Broadcast(rank, shape_of(slice_axis(x, dim, 0, 1)))
    found = [ops.GatherElements(y, rank, axis=dim) for y in sort(x, dim)]
    return found if keepdim else [ops.Squeeze(y, [dim]) for y in found]


@extractor("aten.kthvalue")
def kthvalue(x: Value, k: Size, dim: int = -1, keepdim: bool = False) -> Sequence[Value]:
    return _at_rank(x, typed(k, types.i64) - 1, dim, keepdim)


def _count_of_numbers(x: Value, dim: int) -> Value:
    """The others are NaN, and sort last."""
    return count_nonzero(~ops.IsNaN(x), dim, True) if x.type.is_float else size(x, dim)


@extractor("aten.median", "aten.nanmedian")
def median(
    x: Value, node: SourceNode, dim: int | None = None, keepdim: bool = False
) -> Sequence[Value]:
    """The lower of the two in the middle. Plain `median` gives the first NaN, if there is one."""
    x, dim = (ops.Reshape(x, [-1]), 0) if dim is None else (x, dim)
    count = _count_of_numbers(x, dim)
    rank = ops.Maximum(count - 1, 0) / 2
    if node.operator == "aten.median":
        rank = ops.Select(count < size(x, dim), count, rank)
    return _at_rank(x, rank, dim, keepdim)


@extractor("aten.quantile", "aten.nanquantile")
def quantile(
    x: Value,
    q: Value | float,
    node: SourceNode,
    dim: int | None = None,
    keepdim: bool = False,
    interpolation: Literal["linear", "lower", "higher", "midpoint", "nearest"] = "linear",
) -> Value:
    rows = ops.Reshape(x, [-1]) if dim is None else move_axis(x, dim, -1)
    q, count = typed(q, x.type), _count_of_numbers(rows, -1)
    ranks = ops.Reshape(q, [-1]) * cast(ops.Maximum(count - 1, 0), x.type)
    if node.operator == "aten.quantile":
        ranks = ops.Select(count < size(rows, -1), cast(count, x.type), ranks)
    below, above = ops.Floor(ranks), ops.Ceiling(ranks)
    only = {"lower": below, "higher": above, "nearest": ops.Round(ranks)}.get(interpolation)
    ordered = sort(rows)[0]

    def at(places: Value) -> Value:
        return ops.GatherElements(ordered, cast(places, types.i64), axis=-1)

    share = 0.5 if interpolation == "midpoint" else ranks - below
    y = at(below) + (at(above) - at(below)) * share if only is None else at(only)
    y = move_axis(y, -1, 0) if q.rank else ops.Squeeze(y, [-1])
    restored = range(x.rank) if dim is None else [normal_axis(dim, x.rank)]
    return unsqueeze(y, [q.rank + axis for axis in restored if keepdim])


@extractor("aten.searchsorted")
def searchsorted(
    sorted_sequence: Value,
    x: Number,
    out_int32: bool = False,
    right: bool = False,
    side: Literal["left", "right"] = "left",
    sorter: Value | None = None,
) -> Value:
    if sorter is not None:
        sorted_sequence = ops.GatherElements(sorted_sequence, sorter, axis=-1)
    sequence, values = promoted(sorted_sequence, x)
    return sets.search_sorted(sequence, values, right or side == "right")


@extractor("aten.bucketize")
def bucketize(x: Number, boundaries: Value, out_int32: bool = False, right: bool = False) -> Value:
    return searchsorted(boundaries, x, out_int32, right)


@extractor("aten.isin")
def isin(
    elements: Number, test_elements: Number, assume_unique: bool = False, invert: bool = False
) -> Value:
    found = sets.is_in(*promoted(elements, test_elements))
    return ~found if invert else found


@extractor("aten._unique", "aten._unique2", "aten.unique_dim")
def unique(
    x: Value,
    dim: int | None = None,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Sequence[Value]:
    y, _, inverse, counts = sets.unique(as_numbers(x), dim)
    return y, ops.Reshape(inverse, shape_of(x)) if dim is None else inverse, counts
