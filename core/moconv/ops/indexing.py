"""Ops that read or write elements at given positions, or find such positions."""

from typing import Any

import numpy as np

from moconv.errors import ConversionError, UnknownRankError
from moconv.graph import Array, Outputs, Shape, Value, multi_op, op
from moconv.graph.dims import as_size, between, bounds, normal_axis, product, replaced
from moconv.graph.types import i64
from moconv.ops.checks import check_dims, check_indices, known_axes, of_rank


def _gather(x: Array, indices: Array, axis: Array, *, batch_dims: int) -> Any:
    return None if batch_dims else x.take(indices, axis.item())


@op(opset="opset8", evaluate=_gather, partial=_gather)
def Gather(x: Value, indices: Value, axis: Value, *, batch_dims: int = 0) -> Shape:
    """The slices of x at some indices along an axis, whose place the indices' axes take.

    A negative index counts from the end. The first `batch_dims` axes of x and the indices pair up.
    """
    check_indices(indices)
    (at,) = known_axes(axis, x.rank)
    size = x.dims[at]
    if isinstance(size, int) and indices.tensor and indices.known is not None:
        for index in indices.known.ravel().tolist():
            if not -size <= index < size:  # the runtime would read zeros
                raise ConversionError(f"index {index} is outside an axis of size {size}")
    return x.dims[:at] + indices.dims[batch_dims:] + x.dims[at + 1 :]


@op(opset="opset6")
def GatherElements(x: Value, indices: Value, *, axis: int) -> Shape:
    """For each index, the element of x at the index's own place, but at that index along `axis`.

    A negative index counts from the end. On the other axes, the indices may be smaller than x.
    """
    check_indices(indices)
    normal_axis(axis, x.rank)
    return of_rank(indices, x.rank, "the indices")


def _index_depth(x: Value, indices: Value, batch_dims: int = 0) -> int:
    check_indices(indices)
    depth = indices.dims[normal_axis(-1, indices.rank)]
    if not isinstance(depth, int):
        raise UnknownRankError
    if not 0 <= batch_dims <= min(x.rank - depth, indices.rank - 1):
        raise ConversionError(f"indices {indices.describe()} do not fit {x.describe()}")
    return depth


@op(opset="opset8")
def GatherND(x: Value, indices: Value, *, batch_dims: int = 0) -> Shape:
    """The slices of x at the coordinates that lie along the last axis of the indices.

    The first `batch_dims` axes of x and the indices pair up.
    """
    return indices.dims[:-1] + x.dims[batch_dims + _index_depth(x, indices, batch_dims) :]


def _scatter(x: Array, indices: Array, updates: Array) -> Array:
    y = x.copy()
    y[tuple(np.moveaxis(indices, -1, 0))] = updates
    return y


@op(opset="opset4", alike=slice(0, None, 2), evaluate=_scatter)
def ScatterNDUpdate(x: Value, indices: Value, updates: Value) -> Shape:
    """x with the slices that GatherND would read replaced by the updates."""
    check_dims(updates, indices.dims[:-1] + x.dims[_index_depth(x, indices) :], "updates")
    return x.shape


@op(opset="opset12", alike=slice(0, None, 2), fixed={"use_init_val": True})
def ScatterElementsUpdate(
    x: Value, indices: Value, updates: Value, axis: Value, *, reduction: str = "none"
) -> Shape:
    """x with the elements that GatherElements would read replaced by the updates.

    A `reduction` combines them instead: sum, prod, min, max or mean.
    """
    check_indices(indices)
    known_axes(axis, x.rank)
    of_rank(indices, x.rank, "the indices")
    of_rank(updates, x.rank, "the updates")
    return x.shape


@op(opset="opset3", type=i64, fixed={"output_type": i64})
def NonZero(x: Value) -> Shape:
    """[axis, element]: the coordinates of the elements that are not zero, in row-major order."""
    return (max(x.rank, 1), between(0, bounds(product(x.dims))[1]))


@multi_op(opset="opset11", fixed={"index_element_type": i64, "sort": "value", "stable": True})
def TopK(x: Value, k: Value, *, axis: int, mode: str) -> Outputs:
    """The k largest (`max`) or smallest (`min`) values, and their indices. Ties keep order."""
    shape = None
    if x.shape is not None:
        axis = normal_axis(axis, x.rank)
        of_rank(k, 0, "k")
        count, largest = as_size(k.elements()[0]), bounds(x.dims[axis])[1]
        if bounds(count)[0] > largest:
            raise ConversionError(f"cannot take {count} values from an axis of size {largest}")
        if bounds(count)[1] > bounds(x.dims[axis])[0]:
            count = between(0, min(bounds(count)[1], largest))
        shape = replaced(x.dims, axis, count)
    return [(x.type, shape), (i64, shape)]


@multi_op(
    opset="opset10", fixed={"sorted": True, "index_element_type": i64, "count_element_type": i64}
)
def Unique(x: Value) -> Outputs:
    """A vector's distinct values, sorted, and three vectors about them.

    Those say where each first stands, which of them each element is, and how often each occurs.
    """
    (length,) = of_rank(x, 1, "the input")
    count = between(0, bounds(length)[1])
    return [(x.type, (count,)), (i64, (count,)), (i64, (length,)), (i64, (count,))]
