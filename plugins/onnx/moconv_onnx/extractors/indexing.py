"""Operators that read or write elements at given positions, or find such positions."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import along, arange, cast, part, scalar, shape_of, size
from moconv.lowerings.ranking import index_of_extreme
from moconv.plugin import Extractors

extractor = Extractors()

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min"]
_REDUCTIONS = {"add": "sum", "mul": "prod"}


def _from_front(indices: Value, lengths: Value) -> Value:
    """ONNX counts a negative index from the end."""
    if indices.tensor and (indices.array("indices") >= 0).all():
        return indices
    return ops.Select(indices < 0, indices + cast(lengths, indices.type), indices)


def _indexed_lengths(x: Value, indices: Value, batch_dims: int = 0) -> Value:
    return part(shape_of(x), 0, batch_dims, batch_dims + size(indices, -1))


@extractor("Gather")
def gather(x: Value, indices: Value, *, axis: int = 0) -> Value:
    return ops.Gather(x, indices, axis)


@extractor("GatherElements", since=11)
def gather_elements(x: Value, indices: Value, *, axis: int = 0) -> Value:
    # The indices may be smaller than x on the other axes; OpenVINO wants them equal. It drops a
    # Slice in this place, so gather instead.
    for at, (length, wanted) in enumerate(zip(x.dims, indices.dims, strict=False)):
        if at != normal_axis(axis, x.rank) and (isinstance(length, int) or length is not wanted):
            x = ops.Gather(x, arange(size(indices, at)), at)
    return ops.GatherElements(x, _from_front(indices, size(x, axis)), axis=axis)


@extractor("GatherND", since=11)
def gather_nd(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    indices = _from_front(indices, _indexed_lengths(x, indices, batch_dims))
    return ops.GatherND(x, indices, batch_dims=batch_dims)


@extractor("Scatter", "ScatterElements", since=9)
def scatter_elements(
    x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: Reduction = "none"
) -> Value:
    return ops.ScatterElementsUpdate(
        x, indices, updates, axis, reduction=_REDUCTIONS.get(reduction, reduction)
    )


@extractor("ScatterND", since=11)
def scatter_nd(
    x: Value, indices: Value, updates: Value, *, reduction: Literal["none"] = "none"
) -> Value:
    return ops.ScatterNDUpdate(x, _from_front(indices, _indexed_lengths(x, indices)), updates)


@extractor("NonZero", since=9)
def non_zero(x: Value) -> Value:
    return ops.NonZero(x)


@extractor("OneHot", since=11)
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    count = cast(scalar(depth), types.i64)
    hot = ops.Unsqueeze(_from_front(cast(indices, types.i64), count), [axis])
    is_hot = ops.Equal(hot, along(arange(count), axis, hot.rank))
    return ops.Select(is_hot, ops.Gather(values, 1, 0), ops.Gather(values, 0, 0))


@extractor("TopK")
def top_k_by_attribute(x: Value, *, k: int, axis: int = -1) -> Sequence[Value]:
    return top_k(x, constant(k), axis=axis)


@extractor("TopK", since=10)
def top_k(
    x: Value, k: Value, *, axis: int = -1, largest: bool = True, sorted: bool = True
) -> Sequence[Value]:
    """Without `sorted` any order will do, so the sorted one does."""
    return ops.TopK(x, scalar(k), axis=axis, mode="max" if largest else "min")


def _add_arg_extreme(operator: str, mode: Literal["max", "min"]) -> None:
    @extractor(operator)
    def arg_extreme(
        x: Value, *, axis: int = 0, keepdims: bool = True, select_last_index: bool = False
    ) -> Value:
        index = index_of_extreme(x, axis, mode, last=select_last_index)
        return index if keepdims else ops.Squeeze(index, [axis])


_add_arg_extreme("ArgMax", "max")
_add_arg_extreme("ArgMin", "min")
