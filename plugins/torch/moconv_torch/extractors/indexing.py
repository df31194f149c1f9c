"""Operators that read elements at given positions, or find positions."""

from collections.abc import Sequence
from typing import TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import (
    arange,
    cast,
    element_count,
    pad_axis,
    shape_of,
    size,
    sizes,
    slice_axis,
    transpose,
    unsqueeze,
    vector,
)
from moconv.lowerings.indexing import non_negative_indices, one_hot_mask
from moconv.plugin import Extractors
from moconv_torch.extractors.conventions import Number, Size, typed

extractor = Extractors(by_name=True)

Indices: TypeAlias = tuple[Value | None, ...]


@extractor("aten.embedding")
def embedding(
    weight: Value, indices: Value, padding_idx: Size = -1, scale_grad_by_freq: bool = False
) -> Value:
    return ops.Gather(weight, indices, 0)


@extractor("aten.index_select")
def index_select(x: Value, dim: int, index: Value) -> Value:
    return ops.Gather(x, unsqueeze(index, range(1 - index.rank)), dim)


@extractor("aten.gather")
def gather(x: Value, dim: int, index: Value) -> Value:
    return ops.GatherElements(x, index, axis=dim)


@extractor("aten.index", "aten._unsafe_index")
def index_(x: Value, indices: Indices) -> Value:
    """The indices take the place of their axes, or come first if those lie apart."""
    listed = [y for index in indices for y in _as_positions(index)]
    chosen = {axis: index for axis, index in enumerate(listed) if index is not None}
    axes = list(chosen)
    if len(axes) == 1:
        return ops.Gather(x, chosen[axes[0]], axes[0])
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    others = [axis for axis in range(x.rank) if axis not in chosen]
    places = constant(0)
    for axis, index in chosen.items():
        places = places * size(x, axis) + non_negative_indices(
            cast(index, types.i64), size(x, axis)
        )
    shape = vector(
        sizes(x, others[:first]), element_count(sizes(x, axes)), sizes(x, others[first:])
    )
    merged = ops.Reshape(transpose(x, [*others[:first], *axes, *others[first:]]), shape)
    return ops.Gather(merged, places, first)


def _as_positions(index: Value | None) -> Sequence[Value | None]:
    if index is None or index.type not in (types.boolean, types.u8):
        return [index]
    found = ops.NonZero(index)
    return [ops.Gather(found, axis, 0) for axis in range(index.rank)]


@extractor("aten.masked_select")
def masked_select(x: Value, mask: Value) -> Value:
    x = ops.Broadcast(x, shape_of(mask))
    return index_(x, (ops.Broadcast(mask, shape_of(x)),))


@extractor("aten.nonzero")
def nonzero(x: Value) -> Value:
    if not x.rank:
        raise ConversionError("nonzero of a scalar is not supported")
    return ops.Transpose(ops.NonZero(x), [1, 0])


@extractor("aten.nonzero_numpy")
def nonzero_as_tuple(x: Value) -> Sequence[Value | None]:
    return _as_positions(cast(unsqueeze(x, range(1 - x.rank)), types.boolean))


@extractor("aten.nonzero_static")
def nonzero_static(x: Value, size: Size, fill_value: int = -1) -> Value:
    return slice_axis(pad_axis(nonzero(x), 0, 0, size, fill_value), 0, 0, size)


@extractor("aten.take")
def take(x: Value, index: Value) -> Value:
    return ops.Gather(ops.Reshape(x, [-1]), index, 0)


@extractor("aten.take_along_dim")
def take_along_dim(x: Value, indices: Value, dim: int | None = None) -> Value:
    """The other axes broadcast."""
    if dim is None:
        return take(x, ops.Reshape(indices, [-1]))
    is_along = ops.Equal(arange(x.rank), normal_axis(dim, x.rank))
    x_shape, indices_shape = (ops.Select(is_along, 1, shape_of(y)) for y in (x, indices))
    return gather(ops.Broadcast(x, indices_shape), dim, ops.Broadcast(indices, x_shape))


@extractor("aten._unsafe_masked_index")
def masked_index(x: Value, mask: Value, indices: Indices, fill: Number) -> Value:
    inside = tuple(
        None
        if index is None
        else ops.Maximum(ops.Minimum(cast(index, types.i64), size(x, axis) - 1), -size(x, axis))
        for axis, index in enumerate(indices)
    )
    return ops.Select(mask, index_(x, inside), typed(fill, x.type))


@extractor("aten.one_hot")
def one_hot(x: Value, num_classes: Size = -1) -> Value:
    count = (
        ops.ReduceMax(x, range(x.rank)) + 1 if num_classes == -1 else typed(num_classes, types.i64)
    )
    return one_hot_mask(x, count, -1)
