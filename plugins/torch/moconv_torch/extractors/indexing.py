"""Operators that read or write elements at given positions."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import (
    along,
    cast,
    concat,
    element_count,
    flat_indices,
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
from moconv_torch.extractors.movement import diagonal_, select, slice_
from moconv_torch.writes import CELLS, WRITTEN

extractor = Extractors(by_name=True)

Indices: TypeAlias = tuple[Value | None, ...]


@extractor(CELLS, internal=True)
def cells_of(x: Value) -> Value:
    """Each element's place in the flattened tensor."""
    return flat_indices(shape_of(x))


@extractor(WRITTEN, internal=True)
def written(x: Value, cells: Value, new: Value, reduction: str = "none") -> Value:
    flat = [
        ops.Reshape(y, [-1]) for y in (x, cells, ops.Broadcast(cast(new, x.type), shape_of(cells)))
    ]
    return ops.Reshape(ops.ScatterElementsUpdate(*flat, 0, reduction=reduction), shape_of(x))


@extractor("aten.slice_scatter")
def slice_scatter(
    x: Value, src: Value, dim: int = 0, start: Size = 0, end: Size = ops.END, step: int = 1
) -> Value:
    if step != 1:
        return written(x, slice_(cells_of(x), dim, start, end, step), src)
    before = slice_(x, dim, 0, start)
    return concat(
        [before, cast(src, x.type), slice_axis(x, dim, size(before, dim) + size(src, dim))], dim
    )


@extractor("aten.select_scatter")
def select_scatter(x: Value, src: Value, dim: int, index: Size) -> Value:
    return written(x, select(cells_of(x), dim, index), src)


@extractor("aten.diagonal_scatter")
def diagonal_scatter(x: Value, src: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    return written(x, diagonal_(cells_of(x), offset, dim1, dim2), src)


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


@extractor("aten.index_put", "aten._unsafe_index_put")
def index_put(x: Value, indices: Indices, values: Value, accumulate: bool = False) -> Value:
    mask = indices[0] if len(indices) == 1 else None
    if mask is not None and mask.type is types.boolean and not values.rank and not accumulate:
        return ops.Select(along(mask, 0, x.rank), cast(values, x.type), x)
    return written(x, index_(cells_of(x), indices), values, "sum" if accumulate else "none")


@extractor("aten.index_add")
def index_add(x: Value, dim: int, index: Value, source: Value, alpha: float = 1) -> Value:
    terms = source if alpha == 1 else source * alpha
    return written(x, index_select(cells_of(x), dim, index), terms, "sum")


@extractor("aten.index_copy")
def index_copy(x: Value, dim: int, index: Value, source: Value) -> Value:
    return written(x, index_select(cells_of(x), dim, index), source)


@extractor("aten.scatter")
def scatter(
    x: Value,
    dim: int,
    index: Value,
    src: Value | None = None,
    value: Number = 0,
    reduce: Literal["", "add"] = "",
) -> Value:
    """`src` may be larger than the index."""
    if src is None:
        src = ops.Broadcast(typed(value, x.type), shape_of(index))
    src = ops.Slice(src, [0] * x.rank, shape_of(index), [1] * x.rank, range(x.rank))
    return ops.ScatterElementsUpdate(x, index, src, dim, reduction="sum" if reduce else "none")


@extractor("aten.scatter_add")
def scatter_add(x: Value, dim: int, index: Value, src: Value) -> Value:
    return scatter(x, dim, index, src, reduce="add")


@extractor("aten.masked_select")
def masked_select(x: Value, mask: Value) -> Value:
    x = ops.Broadcast(x, shape_of(mask))
    return index_(x, (ops.Broadcast(mask, shape_of(x)),))


@extractor("aten.nonzero")
def nonzero(x: Value) -> Value:
    if not x.rank:
        raise ConversionError("nonzero of a scalar is not supported")
    return ops.Transpose(ops.NonZero(x), [1, 0])


@extractor("aten.one_hot")
def one_hot(x: Value, num_classes: Size = -1) -> Value:
    count = (
        ops.ReduceMax(x, range(x.rank)) + 1 if num_classes == -1 else typed(num_classes, types.i64)
    )
    return one_hot_mask(x, count, -1)
