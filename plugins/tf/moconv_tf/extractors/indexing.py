"""Operators that read or write elements at given positions, or find such positions."""

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.basics import arange, cast, full, size, sizes, slice_axis, transpose, vector
from moconv.lowerings.indexing import one_hot_mask
from moconv.lowerings.scatter import scatter_nd, scatter_rows
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_tf.extractors.shaping import axis_of

extractor = Extractors()

_SCATTERS = {"TensorScatterAdd": "sum", "TensorScatterMax": "max", "TensorScatterMin": "min"}


@extractor("Gather", "GatherV2", "ResourceGather")
def gather(
    x: Value,
    indices: Value,
    axis: Value | None = None,
    *,
    batch_dims: int = 0,
    dtype: ElementType | None = None,
) -> Value:
    batch_dims += indices.rank if batch_dims < 0 else 0
    at = batch_dims if axis is None else axis_of(axis, x.rank)
    return ops.Gather(x, indices, at, batch_dims=batch_dims)


@extractor("GatherNd", "ResourceGatherNd")
def gather_nd(x: Value, indices: Value, *, dtype: ElementType | None = None) -> Value:
    return ops.GatherND(x, indices)


@extractor("OneHot")
def one_hot(indices: Value, depth: Value, on: Value, off: Value, *, axis: int = -1) -> Value:
    return ops.Select(one_hot_mask(indices, depth, axis), on, off)


@extractor("Where")
def where(x: Value) -> Value:
    if not x.rank:
        raise ConversionError("a scalar condition is not supported")
    return transpose(ops.NonZero(x), [1, 0])


@extractor("InvertPermutation")
def invert_permutation(order: Value) -> Value:
    if order.tensor:
        return constant(np.argsort(order.array("the order")), order.type)
    return ops.ScatterElementsUpdate(order, order, arange(size(order, 0), order.type), 0)


@extractor("ListDiff")
def list_diff(x: Value, y: Value, *, out_idx: ElementType = types.i32) -> tuple[Value, Value]:
    """It picks the free axes in an old tensordot."""
    kept = np.flatnonzero(~np.isin(x.array("the list"), y.array("what to leave out")))
    return ops.Gather(x, kept, 0), constant(kept, out_idx)


@extractor("MatrixBandPart")
def band_part(x: Value, lower: Value, upper: Value) -> Value:
    """A negative limit keeps the whole triangle."""
    above = arange(size(x, -1), lower.type) - ops.Unsqueeze(arange(size(x, -2), lower.type), [1])
    return ops.Select(((lower < 0) | (-above <= lower)) & ((upper < 0) | (above <= upper)), x, 0)


@extractor("TensorScatterUpdate")
def scatter_update(x: Value, indices: Value, updates: Value) -> Value:
    return ops.ScatterNDUpdate(x, indices, updates)


@extractor(*_SCATTERS)
def scatter(x: Value, indices: Value, updates: Value, *, node: SourceNode) -> Value:
    return scatter_nd(x, indices, updates, _SCATTERS[node.operator])


@extractor("TensorScatterSub")
def scatter_subtract(x: Value, indices: Value, updates: Value) -> Value:
    return scatter_nd(x, indices, -updates, "sum")


@extractor("ScatterNd")
def scatter_into_zeros(indices: Value, updates: Value, shape: Value) -> Value:
    return scatter_nd(full(shape, 0, updates.type), indices, updates, "sum")


@extractor("UnsortedSegmentSum", "SegmentSumV2")
def unsorted_segment_sum(x: Value, segments: Value, count: Value) -> Value:
    """A negative segment is dropped, by way of a spare row."""
    count, rest = cast(count, types.i64), sizes(x, range(segments.rank, x.rank))
    rows = ops.Reshape(cast(segments, types.i64), [-1])
    listed, zeros = (
        ops.Reshape(x, vector(size(rows, 0), rest)),
        full(vector(count + 1, rest), 0, x.type),
    )
    return slice_axis(
        scatter_rows(zeros, ops.Select(rows < 0, count, rows), listed, "sum"), 0, 0, count
    )


@extractor("SegmentSum")
def segment_sum(x: Value, segments: Value) -> Value:
    return unsorted_segment_sum(x, segments, ops.Gather(segments, -1, 0) + 1)
