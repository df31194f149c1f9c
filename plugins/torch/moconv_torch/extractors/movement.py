"""Operators that slice, pad, repeat or reorder."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value, types
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings import basics, indexing
from moconv.lowerings.basics import (
    arange,
    flip,
    move_axis,
    shape_of,
    size,
    sizes,
    slice_axis,
    transpose,
    unsqueeze,
    vector,
)
from moconv.lowerings.indexing import non_negative_indices, trilu
from moconv.lowerings.padding import circular_pad
from moconv.lowerings.sets import search_sorted
from moconv.plugin import Extractors
from moconv_torch.extractors.conventions import Number, Size, Sizes, typed

extractor = Extractors(by_name=True)


def _bound(bound: Size) -> Size:
    return max(min(bound, ops.END), -ops.END) if isinstance(bound, int) else bound


@extractor("aten.slice")
def slice_(x: Value, dim: int = 0, start: Size = 0, end: Size = ops.END, step: int = 1) -> Value:
    if start == 0 and _bound(end) == ops.END and step == 1:
        return x
    return slice_axis(x, dim, _bound(start), _bound(end), step)


@extractor("aten.narrow")
def narrow(x: Value, dim: int, start: Size, length: Size) -> Value:
    first = non_negative_indices(typed(start, types.i64), size(x, dim))
    return slice_axis(x, dim, first, first + length)


@extractor("aten.select")
def select(x: Value, dim: int, index: Size) -> Value:
    return ops.Gather(x, index, dim)


@extractor("aten.repeat")
def repeat(x: Value, repeats: Sizes) -> Value:
    x = unsqueeze(x, range(len(repeats) - x.rank))
    return ops.Tile(x, vector(*repeats)) if repeats else x


@extractor("aten.tile")
def tile(x: Value, dims: Sizes) -> Value:
    return repeat(x, (*[1] * (x.rank - len(dims)), *dims))


@extractor("aten.repeat_interleave")
def repeat_interleave(
    repeats: Size, x: Value | None = None, dim: int | None = None, output_size: Size | None = None
) -> Value:
    """Without x it gives the indices. There is one count, or one for each element."""
    if x is None:
        ends = ops.CumSum(counts := typed(repeats, types.i64), 0)
        return search_sorted(ends, arange(ops.ReduceSum(counts, [0])), right=True)
    x, dim = (ops.Reshape(x, [-1]), 0) if dim is None else (x, dim)
    if isinstance(repeats, Value) and repeats.rank:
        return ops.Gather(x, repeat_interleave(ops.Broadcast(repeats, sizes(x, [dim]))), dim)
    return ops.Gather(x, arange(size(x, dim) * repeats) / repeats, dim)


@extractor.each({"aten.flipud": 0, "aten.fliplr": 1})
def flip_matrix(axis: int, x: Value) -> Value:
    return flip(x, axis)


@extractor("aten.rot90")
def rot90(x: Value, k: int = 1, dims: Ints = (0, 1)) -> Value:
    y = flip_(x, ((), dims[1:], dims, dims[:1])[k % 4])
    return basics.swap_axes(y, *dims) if k % 2 else y


@extractor("aten.flip")
def flip_(x: Value, dims: Ints) -> Value:
    return reduce(flip, dims, x)


@extractor("aten.roll")
def roll(x: Value, shifts: Sizes, dims: Ints = ()) -> Value:
    if not dims:
        return ops.Reshape(roll(ops.Reshape(x, [-1]), shifts, (0,)), shape_of(x))
    for shift, axis in zip(shifts, dims, strict=True):
        x = indexing.roll(x, shift, axis)
    return x


@extractor("aten.pad", "aten.constant_pad_nd")
def pad_(
    x: Value,
    pad: Sizes,
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: Number = 0,
) -> Value:
    """The pads come in pairs, from the last axis on."""
    begin, end = (vector(*[0] * (x.rank - len(pad) // 2), *pad[at::2][::-1]) for at in (0, 1))
    if mode == "circular":
        return circular_pad(x, begin, end)
    if mode == "constant":
        return ops.Pad(x, begin, end, typed(value, x.type), pad_mode=mode)
    return ops.Pad(x, begin, end, pad_mode="edge" if mode == "replicate" else mode)


@extractor(*(f"aten.reflection_pad{rank}d" for rank in (1, 2, 3)))
def reflection_pad(x: Value, padding: Sizes) -> Value:
    return pad_(x, padding, "reflect")


@extractor(*(f"aten.replication_pad{rank}d" for rank in (1, 2, 3)))
def replication_pad(x: Value, padding: Sizes) -> Value:
    return pad_(x, padding, "replicate")


@extractor("aten.pixel_shuffle")
def pixel_shuffle(x: Value, upscale_factor: int) -> Value:
    return _as_images(x, partial(ops.DepthToSpace, block_size=upscale_factor, mode="depth_first"))


@extractor("aten.pixel_unshuffle")
def pixel_unshuffle(x: Value, downscale_factor: int) -> Value:
    return _as_images(x, partial(ops.SpaceToDepth, block_size=downscale_factor, mode="depth_first"))


def _as_images(x: Value, apply: Callable[[Value], Value]) -> Value:
    if x.rank == 4:
        return apply(x)
    y = apply(ops.Reshape(x, vector(-1, sizes(x, [-3, -2, -1]))))
    return ops.Reshape(y, vector(sizes(x, range(x.rank - 3)), sizes(y, [1, 2, 3])))


@extractor("aten.channel_shuffle")
def channel_shuffle(x: Value, groups: int) -> Value:
    return indexing.channel_shuffle(x, groups)


@extractor("aten.tril")
def tril(x: Value, diagonal: Size = 0) -> Value:
    return trilu(x, diagonal, is_upper=False)


@extractor("aten.triu")
def triu(x: Value, diagonal: Size = 0) -> Value:
    return trilu(x, diagonal, is_upper=True)


@extractor("aten.diagonal")
def diagonal_(x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    pair = normal_axes((dim1, dim2), x.rank)
    x = transpose(x, [*(axis for axis in range(x.rank) if axis not in pair), *pair])
    row, column, width = max(-offset, 0), max(offset, 0), size(x, -1)
    steps = arange(ops.Minimum(size(x, -2) - row, width - column))
    flat = ops.Reshape(x, vector(sizes(x, range(x.rank - 2)), size(x, -2) * width))
    return ops.Gather(flat, (steps + row) * width + steps + column, -1)


@extractor("aten.unfold")
def unfold(x: Value, dimension: int, size: int, step: int) -> Value:
    axis = normal_axis(dimension, x.rank)
    return move_axis(indexing.frames(x, axis, size, step), axis + 1, -1)


@extractor("aten.as_strided")
def as_strided(x: Value, size: Sizes, stride: Sizes, storage_offset: Size = 0) -> Value:
    cells = typed(storage_offset, types.i64)
    for count, step in zip(size, stride, strict=True):
        cells = ops.Unsqueeze(cells, [-1]) + arange(count) * step
    return ops.Gather(ops.Reshape(x, [-1]), cells, 0)
