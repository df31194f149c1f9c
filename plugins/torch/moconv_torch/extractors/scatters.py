"""Operators that write elements at given positions."""

from typing import Literal, TypeAlias

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.arithmetic import floor_divide
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    element_count,
    flat_indices,
    full,
    pad_axis,
    require,
    shape_of,
    size,
    slice_axis,
    vector,
)
from moconv.lowerings.sets import search_sorted
from moconv.plugin import Extractors
from moconv_torch.extractors.conventions import Number, Size, as_numbers, typed
from moconv_torch.extractors.indexing import Indices, index_, index_select, take
from moconv_torch.extractors.movement import diagonal_, select, slice_
from moconv_torch.writes import CELLS, WRITTEN

extractor = Extractors(by_name=True)

Reduction: TypeAlias = Literal["sum", "prod", "mean", "amax", "amin"]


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
    reduce: Literal["", "add", "multiply"] = "",
) -> Value:
    if src is None:
        src = ops.Broadcast(typed(value, x.type), shape_of(index))
    reduction = {"add": "sum", "multiply": "prod"}.get(reduce, "none")
    return ops.ScatterElementsUpdate(x, index, _cropped(src, index), dim, reduction=reduction)


def _cropped(src: Value, index: Value) -> Value:
    """The updates may be larger than the index."""
    return ops.Slice(src, [0] * src.rank, shape_of(index), [1] * src.rank, range(src.rank))


@extractor("aten.scatter_add")
def scatter_add(x: Value, dim: int, index: Value, src: Value) -> Value:
    return scatter(x, dim, index, src, reduce="add")


@extractor("aten.scatter_reduce")
def scatter_reduce(
    x: Value, dim: int, index: Value, src: Value, reduce: Reduction, include_self: bool = True
) -> Value:
    x, src = as_numbers(x), _cropped(as_numbers(src), index)

    def scattered(base: Value, updates: Value, reduction: str) -> Value:
        return ops.ScatterElementsUpdate(base, index, updates, dim, reduction=reduction)

    def result(base: Value, updates: Value, reduction: str) -> Value:
        if not include_self:  # for an extreme, any one of the updates is neutral
            neutral = {"sum": 0, "prod": 1}.get(reduction)
            first = updates if neutral is None else full(shape_of(index), neutral, base.type)
            base = scattered(base, first, "none")
        return scattered(base, updates, reduction)

    if reduce != "mean":
        return result(x, src, reduce.removeprefix("a"))
    counts = result(full(shape_of(x), 1, types.i32), full(shape_of(index), 1, types.i32), "sum")
    divide = ops.Divide if x.type.is_float else floor_divide
    return divide(result(x, src, "sum"), cast(counts, x.type))


@extractor("aten.index_reduce")
def index_reduce(
    x: Value, dim: int, index: Value, source: Value, reduce: Reduction, include_self: bool = True
) -> Value:
    places = ops.Broadcast(along(ops.Reshape(index, [-1]), dim, x.rank), shape_of(source))
    return scatter_reduce(x, dim, places, source, reduce, include_self)


@extractor("aten.index_fill")
def index_fill(x: Value, dim: int, index: Value, value: Number) -> Value:
    return written(x, index_select(cells_of(x), dim, index), typed(value, x.type))


@extractor("aten.put")
def put(x: Value, index: Value, source: Value, accumulate: bool = False) -> Value:
    cells = ops.Reshape(take(cells_of(x), index), shape_of(source))
    return written(x, cells, source, "sum" if accumulate else "none")


@extractor("aten.masked_scatter")
def masked_scatter(x: Value, mask: Value, source: Value) -> Value:
    """The source's elements go, in order, where the mask is true."""
    mask = ops.Broadcast(mask, shape_of(x))
    counts = ops.CumSum(cast(ops.Reshape(mask, [-1]), types.i64), 0)
    source = require(ops.Reshape(source, [-1]), counts <= element_count(shape_of(source)))
    new = ops.Gather(pad_axis(source, 0, 1, 0), counts, 0)
    return ops.Select(mask, ops.Reshape(new, shape_of(mask)), x)


@extractor("aten.embedding_bag", "aten._embedding_bag", "aten._embedding_bag_forward_only")
def embedding_bag(
    weight: Value,
    indices: Value,
    offsets: Value,
    scale_grad_by_freq: bool = False,
    mode: Literal[0, 1, 2] = 0,
    per_sample_weights: Value | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> Value:
    """Padding goes to one more bag, which is then dropped."""
    count, rows = size(offsets, 0) - int(include_last_offset), ops.Gather(weight, indices, 0)
    if per_sample_weights is not None:
        rows = rows * ops.Unsqueeze(per_sample_weights, [1])
    bags = search_sorted(cast(offsets, types.i64), arange(size(indices, 0)), right=True) - 1
    bags = ops.Select(ops.Equal(indices, padding_idx), count, bags)
    zeros = full(vector(count + 1, size(weight, 1)), 0, weight.type)
    reductions: list[Reduction] = ["sum", "mean", "amax"]
    return slice_axis(index_reduce(zeros, 0, bags, rows, reductions[mode], False), 0, 0, -1)
