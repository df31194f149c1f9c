"""Operators that reorder, join, cut, pad or repeat elements."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant
from moconv.graph.dims import normal_axes
from moconv.lowerings import basics, indexing
from moconv.lowerings.basics import arange, scalar, size, vector
from moconv.lowerings.indexing import reverse_sequences
from moconv.lowerings.padding import circular_pad
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()

PadMode: TypeAlias = Literal["constant", "reflect", "edge", "wrap"]
BlockOrder: TypeAlias = Literal["DCR", "CRD"]
_BLOCK_ORDERS = {"DCR": "blocks_first", "CRD": "depth_first"}


@extractor("Transpose")
def transpose(x: Value, *, perm: Ints | None = None) -> Value:
    return basics.transpose(x, range(x.rank)[::-1] if perm is None else perm)


@extractor("Concat", since=4)
def concat(first: Value, *others: Value, axis: int) -> Value:
    return basics.concat([first, *others], axis)


@extractor("Split", since=2)
def split_by_attribute(
    x: Value, *, axis: int = 0, split: Ints = (), node: SourceNode
) -> Sequence[Value]:
    return split_(x, constant(split) if split else None, axis=axis, node=node)


@extractor("Split", since=13)
def split_(
    x: Value,
    lengths: Value | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    node: SourceNode,
) -> Sequence[Value]:
    count = len(node.outputs)
    if num_outputs not in (None, count) or (lengths is not None and lengths.shape != (count,)):
        raise ConversionError(f"the number of parts is not that of its outputs, {count}")
    if lengths is not None:
        return ops.VariadicSplit(x, axis, lengths)
    if num_outputs is None:
        return ops.Split(x, axis, num_splits=count)
    length = size(x, axis)
    each = (length + (count - 1)) / count
    return ops.VariadicSplit(x, axis, vector(*[each] * (count - 1), length - each * (count - 1)))


@extractor("Slice")
def slice_by_attributes(x: Value, *, starts: Ints, ends: Ints, axes: Ints = ()) -> Value:
    return slice_(x, constant(starts), constant(ends), constant(axes) if axes else None)


@extractor("Slice", since=10)
def slice_(
    x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
) -> Value:
    count = len(starts.elements())
    return ops.Slice(
        x,
        starts,
        ends,
        constant([1] * count, starts.type) if steps is None else steps,
        list(range(count)) if axes is None else axes,
    )


@extractor("Pad", since=2)
def pad_by_attributes(
    x: Value, *, pads: Ints, mode: PadMode = "constant", value: float = 0
) -> Value:
    return pad(x, constant(pads), constant(value, x.type), mode=mode)


@extractor("Pad", since=11)
def pad(
    x: Value,
    pads: Value,
    fill: Value | None = None,
    axes: Value | None = None,
    *,
    mode: PadMode = "constant",
) -> Value:
    count = x.rank if axes is None else len(axes.elements())
    if len(pads.elements()) != 2 * count:
        raise ConversionError(f"pads must hold {2 * count} numbers, two for each axis")
    begin, end = ops.Split(pads, 0, num_splits=2)
    if axes is not None:
        if axes.tensor:
            normal_axes(axes.ints("axes"), x.rank)
        is_listed = ops.Equal(ops.Unsqueeze(vector(axes) % x.rank, [1]), arange(x.rank))
        places = ops.ReduceSum(ops.Select(is_listed, ops.Unsqueeze(arange(count), [1]) + 1, 0), [0])
        begin, end = (ops.Gather(vector(0, ends), places, 0) for ends in (begin, end))
    if mode == "wrap":
        return circular_pad(x, begin, end)
    if mode != "constant":
        return ops.Pad(x, begin, end, pad_mode=mode)
    value = 0 if fill is None or fill.shape == (0,) else scalar(fill)
    return ops.Pad(x, begin, end, value, pad_mode=mode)


@extractor("Expand", since=8)
def expand(x: Value, shape: Value) -> Value:
    return ops.Broadcast(x, shape)


@extractor("Tile", since=6)
def tile(x: Value, repeats: Value) -> Value:
    return ops.Tile(x, repeats)


@extractor("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: BlockOrder = "DCR") -> Value:
    return ops.DepthToSpace(x, block_size=blocksize, mode=_BLOCK_ORDERS[mode])


@extractor("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: BlockOrder = "DCR") -> Value:
    return ops.SpaceToDepth(x, block_size=blocksize, mode=_BLOCK_ORDERS[mode])


@extractor("Trilu", since=14)
def trilu(x: Value, k: Value | None = None, *, upper: bool = True) -> Value:
    return indexing.trilu(x, 0 if k is None else scalar(k), upper)


@extractor("ReverseSequence", since=10)
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    return reverse_sequences(x, lengths, time_axis, batch_axis)
