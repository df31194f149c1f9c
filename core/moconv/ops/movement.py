"""Ops that reorder, join, cut, pad or repeat elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moconv.errors import ConversionError, ShapeError
from moconv.graph import Array, Dim, Outputs, Range, Shape, Value, multi_op, op
from moconv.graph.dims import (
    as_size,
    between,
    bounds,
    broadcast,
    normal_axis,
    replaced,
    same,
    static,
    unknown_dims,
)
from moconv.ops.checks import batch_channels_spatial, known_axes

_MOST_PARTS = 2**16
END = 2**31 - 1
"""A slice bound beyond any size. The runtime computes with 32-bit integers."""


def _transpose(x: Array, order: Array) -> Array:
    return x.transpose(order.tolist())


@op(opset="opset1", evaluate=_transpose, partial=_transpose, permutes=True)
def Transpose(x: Value, order: Value) -> Shape:
    """x with its axes in a constant order: the result's axis i is x's axis order[i]."""
    axes = order.ints("the order of axes")
    if sorted(axes) != list(range(x.rank)):
        raise ShapeError(f"{list(axes)} is not an order of {x.rank} axes")
    return tuple([x.dims[axis] for axis in axes])


def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


@op(opset="opset1", alike=slice(None), evaluate=_concat, partial=_concat)
def Concat(first: Value, *others: Value, axis: int) -> Shape:
    """Tensors joined along an axis, on which alone their sizes may differ."""
    axis = normal_axis(axis, first.rank)
    dims = list(first.dims)
    for other in others:
        if other.rank != len(dims):
            raise ConversionError(f"cannot join tensors of rank {len(dims)} and {other.rank}")
        for at, dim in enumerate(other.dims):
            dims[at] = (
                dims[at] + dim if at == axis else same(dims[at], dim, "the other axes' sizes")
            )
    dims[axis] = as_size(dims[axis])
    return tuple(dims)


def _split(x: Array, axis: Array, lengths: Array) -> list[Array] | None:
    return None if -1 in lengths else np.split(x, np.cumsum(lengths)[:-1], axis.item())


@multi_op(opset="opset1", evaluate=_split)
def VariadicSplit(x: Value, axis: Value, lengths: Value) -> Outputs:
    """x cut along an axis into parts of these lengths. One may be -1, which takes the rest."""
    sizes: Sequence[Dim] = lengths.elements() if lengths.tensor is None else lengths.ints("lengths")
    if x.shape is None:
        return [(x.type, None)] * len(sizes)
    (at,) = known_axes(axis, x.rank)
    if -1 in sizes:
        rest = x.dims[at] - sum(sizes) - 1
        sizes = [rest if size == -1 else size for size in sizes]
    else:
        same(x.dims[at], sum(sizes), "the size of the axis and the sum of the parts")
    return [(x.type, replaced(x.dims, at, as_size(size))) for size in sizes]


def _split_evenly(x: Array, axis: Array, *, num_splits: int) -> list[Array]:
    return np.split(x, num_splits, axis.item())


@multi_op(opset="opset1", evaluate=_split_evenly, partial=_split_evenly)
def Split(x: Value, axis: Value, *, num_splits: int) -> Outputs:
    """x cut along an axis into equal parts."""
    if not 0 < num_splits <= _MOST_PARTS:
        raise ConversionError(f"the number of parts must be 1 to {_MOST_PARTS}, not {num_splits}")
    if x.shape is None:
        return [(x.type, None)] * num_splits
    (at,) = known_axes(axis, x.rank)
    size = x.dims[at]
    if isinstance(size, int) and size % num_splits:
        raise ConversionError(f"an axis of size {size} has no {num_splits} equal parts")
    return [(x.type, replaced(x.dims, at, size // num_splits))] * num_splits


def _python_slice(size: int, start: int, stop: int, step: int) -> slice:
    # Python gives nothing when a backward slice starts before the first element; OpenVINO clamps.
    return slice(max(start, -size), stop, step)


def _slice(x: Array, *bounds_and_axes: Array) -> Any:
    index = [slice(None)] * x.ndim
    for start, stop, step, axis in zip(*(a.tolist() for a in bounds_and_axes), strict=True):
        index[axis] = _python_slice(x.shape[axis], start, stop, step)
    return x[tuple(index)]


def _sliced_size(size: Dim, start: Dim, stop: Dim, step: Dim) -> Dim:
    if step == 0:
        raise ConversionError("a slice's step cannot be 0")
    if (numbers := static((size, start, stop, step))) is not None:
        return len(range(numbers[0])[_python_slice(*numbers)])
    largest = bounds(size)[1]
    if isinstance(start, int) and isinstance(stop, int) and step == 1:
        if start == 0 and stop >= END:
            return size
        if 0 <= start <= stop < END or -END < start <= stop < 0:
            largest = min(largest, stop - start)
    return between(0, largest)


@op(opset="opset8", evaluate=_slice, partial=_slice)
def Slice(x: Value, start: Value, stop: Value, step: Value, axes: Value) -> Shape:
    """x[start:stop:step] along each of the axes. All four are vectors.

    Unlike in Python, a backward slice that starts before the first element takes that one.
    """
    lists = start.elements(), stop.elements(), step.elements()
    if any(len(items) != len(axes.elements()) for items in lists):
        raise ConversionError("the starts, ends, steps and axes of a slice differ in length")
    if static(axes.elements()) is None:
        return unknown_dims(x.rank)
    dims = list(x.dims)
    for axis, *limits in zip(known_axes(axes, x.rank), *lists, strict=True):
        dims[axis] = _sliced_size(dims[axis], *limits)
    return tuple(dims)


@op(opset="opset12", alike=slice(0, None, 3))
def Pad(x: Value, begin: Value, end: Value, fill: Value | None = None, *, pad_mode: str) -> Shape:
    """x with cells added at the beginning and the end of each axis. Negative pads crop.

    The modes are constant, edge, reflect and symmetric.
    """
    before, after = begin.elements(), end.elements()
    if not len(before) == len(after) == x.rank:
        raise ConversionError(f"a tensor of rank {x.rank} needs {x.rank} pads at each end")
    for dim, *pads in zip(x.dims, before, after, strict=True):
        widest = max(bounds(pad)[0] for pad in pads)
        if pad_mode == "reflect" and widest > 0 and widest >= bounds(dim)[1]:
            raise ConversionError(f"cannot reflect {widest} elements of an axis of size {dim}")
    return tuple(as_size(dim + (a + b)) for dim, a, b in zip(x.dims, before, after, strict=True))


def _broadcast(x: Array, target: Array, *, mode: str) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, target.tolist()))


@op(opset="opset3", evaluate=_broadcast)
def Broadcast(x: Value, target: Value, *, mode: str = "bidirectional") -> Shape:
    """x repeated along its new axes and those of size 1, up to a target shape.

    In `numpy` mode the result has that shape; `bidirectional` may stretch the target too.
    """
    wanted = tuple([as_size(size) for size in target.elements()])
    both = broadcast(wanted, x.dims)
    return wanted if mode == "numpy" else both


@op(opset="opset1", evaluate=np.tile)
def Tile(x: Value, repeats: Value) -> Shape:
    """x repeated as a whole, with a count for each axis."""
    counts = repeats.elements()
    if len(counts) != x.rank:
        raise ConversionError(f"a tensor of rank {x.rank} needs {x.rank} repeat counts")
    return tuple(as_size(dim * count) for dim, count in zip(x.dims, counts, strict=True))


def _divided(dim: Dim, divisor: int) -> Dim:
    if divisor < 1 or (not isinstance(dim, Range) and dim % divisor):
        raise ConversionError(f"a size of {dim} does not divide into blocks of {divisor}")
    return dim // divisor


@op(opset="opset1")
def DepthToSpace(x: Value, *, block_size: int, mode: str) -> Shape:
    """Channels moved into blocks of the spatial axes, as a pixel shuffle does.

    The mode says which varies slowest among the channels: `blocks_first` or `depth_first`.
    """
    batch, channels, sizes = batch_channels_spatial(x)
    channels = _divided(channels, block_size ** len(sizes))
    return (batch, channels, *(as_size(size * block_size) for size in sizes))


@op(opset="opset1")
def SpaceToDepth(x: Value, *, block_size: int, mode: str) -> Shape:
    """Blocks of the spatial axes moved into the channels: the inverse of DepthToSpace."""
    batch, channels, sizes = batch_channels_spatial(x)
    channels = as_size(channels * block_size ** len(sizes))
    return (batch, channels, *(_divided(size, block_size) for size in sizes))
