"""Operators that read or write elements at given positions, or find such positions."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.lowerings import scatter, sets
from moconv.lowerings.basics import (
    cast,
    full,
    scalar,
    shape_of,
    size,
    slice_axis,
)
from moconv.lowerings.indexing import non_negative_indices, one_hot_mask
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors

extractor = Extractors()

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min", "mean"]
_REDUCTIONS = {"add": "sum", "mul": "prod"}


def _indexed_lengths(x: Value, indices: Value, batch_dims: int = 0) -> Value:
    return slice_axis(shape_of(x), 0, batch_dims, batch_dims + size(indices, -1))


@extractor("Gather")
def gather(x: Value, indices: Value, *, axis: int = 0) -> Value:
    return ops.Gather(x, indices, axis)


@extractor("GatherElements", since=11)
def gather_elements(x: Value, indices: Value, *, axis: int = 0) -> Value:
    return ops.GatherElements(x, indices, axis=axis)


@extractor("GatherND", since=11)
def gather_nd(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    indices = non_negative_indices(indices, _indexed_lengths(x, indices, batch_dims))
    return ops.GatherND(x, indices, batch_dims=batch_dims)


@extractor("Scatter", "ScatterElements", since=9)
def scatter_elements(
    x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: Reduction = "none"
) -> Value:
    def combine(x: Value, updates: Value, how: str) -> Value:
        return ops.ScatterElementsUpdate(x, indices, updates, axis, reduction=how)

    return _reduced(combine, x, updates, reduction)


@extractor("ScatterND", since=11)
def scatter_nd(x: Value, indices: Value, updates: Value, *, reduction: Reduction = "none") -> Value:
    places = non_negative_indices(indices, _indexed_lengths(x, indices))
    if reduction == "none":
        return ops.ScatterNDUpdate(x, places, updates)
    return _reduced(
        lambda x, new, how: scatter.scatter_nd(x, places, new, how), x, updates, reduction
    )


def _reduced(
    combine: Callable[[Value, Value, str], Value], x: Value, updates: Value, reduction: Reduction
) -> Value:
    if reduction != "mean":
        return combine(x, updates, _REDUCTIONS.get(reduction, reduction))
    wide = x.type if x.type.bits >= 32 else types.f32 if x.type.is_float else types.i32
    counts = combine(full(shape_of(x), 1, wide), full(shape_of(updates), 1, wide), "sum")
    sums = combine(cast(x, wide), cast(updates, wide), "sum")
    return cast((sums if wide.is_float else sums - sums % counts) / counts, x.type)


@extractor("NonZero", since=9)
def non_zero(x: Value) -> Value:
    return ops.NonZero(x)


@extractor("OneHot", since=9)
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    count = cast(scalar(depth), types.i64)
    hot = one_hot_mask(non_negative_indices(cast(indices, types.i64), count), count, axis)
    return ops.Select(hot, ops.Gather(values, 1, 0), ops.Gather(values, 0, 0))


@extractor("TopK")
def top_k_by_attribute(x: Value, *, k: int, axis: int = -1) -> Sequence[Value]:
    return top_k(x, constant(k), axis=axis)


@extractor("TopK", since=10)
def top_k(
    x: Value, k: Value, *, axis: int = -1, largest: bool = True, sorted: bool = True
) -> Sequence[Value]:
    """Without `sorted` any order will do, so the sorted one does."""
    return ops.TopK(x, scalar(k), axis=axis, mode="max" if largest else "min")


@extractor.each({"ArgMax": "max", "ArgMin": "min"})
def arg_extreme(
    mode: Literal["max", "min"],
    x: Value,
    *,
    axis: int = 0,
    keepdims: bool = True,
    select_last_index: bool = False,
) -> Value:
    index = argmax_or_argmin(x, axis, mode, last=select_last_index)
    return index if keepdims else ops.Squeeze(index, [axis])


@extractor("Compress", since=9)
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    places = ops.Squeeze(ops.NonZero(condition), [0])
    return (
        ops.Gather(ops.Reshape(x, [-1]), places, 0) if axis is None else ops.Gather(x, places, axis)
    )


@extractor("Unique", since=11)
def unique(x: Value, *, axis: int | None = None, sorted: bool = True) -> Sequence[Value]:
    return sets.unique(x, axis, sorted)
