"""Operators that reorder, join, pad or repeat elements."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axes, normal_axis, same
from moconv.lowerings import indexing
from moconv.lowerings.basics import cast, concat, flip, stack, transpose, vector
from moconv.lowerings.blocks import BatchToSpace, SpaceToBatch
from moconv.lowerings.indexing import reverse_sequences
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_tf.extractors.conventions import Format
from moconv_tf.extractors.shaping import axis_of

extractor = Extractors()


def _begin_and_end(pairs: Value) -> list[Value]:
    if pairs.rank != 2 or pairs.dims[1] != 2:
        raise ConversionError(f"expected two numbers for each axis, not {pairs.describe()}")
    return [ops.Gather(cast(pairs, types.i64), at, 1) for at in (0, 1)]


@extractor("Transpose", "ConjugateTranspose")
def transpose_(x: Value, order: Value) -> Value:
    return transpose(x, normal_axes(order.ints("the order of axes"), x.rank))


@extractor("ConcatV2")
def concat_(first: Value, *others: Value) -> Value:
    *parts, axis = first, *others
    return concat(parts or [first], axis_of(axis, first.rank))


@extractor("Concat")
def concat_after_axis(axis: Value, first: Value, *others: Value) -> Value:
    return concat_(first, *others, axis)


@extractor("Pack")
def pack(first: Value, *others: Value, axis: int = 0) -> Value:
    axis = normal_axis(axis, first.rank + 1)
    return stack([first, *others], axis)


@extractor("Unpack")
def unpack(x: Value, *, num: int, axis: int = 0, node: SourceNode) -> Sequence[Value]:
    same(x.dims[normal_axis(axis, x.rank)], num, "the size of the axis and the number of parts")
    return [ops.Gather(x, at, axis) for at in range(min(num, len(node.outputs)))]


@extractor("Split")
def split(axis: Value, x: Value, *, num_split: int, node: SourceNode) -> Sequence[Value]:
    return ops.Split(x, axis_of(axis, x.rank), num_splits=len(node.outputs))


@extractor("SplitV")
def split_unevenly(x: Value, lengths: Value, axis: Value, *, num_split: int) -> Sequence[Value]:
    return ops.VariadicSplit(x, axis_of(axis, x.rank), lengths)


@extractor("Pad", "PadV2")
def pad(x: Value, pads: Value, fill: Value | None = None) -> Value:
    return ops.Pad(x, *_begin_and_end(pads), 0 if fill is None else fill, pad_mode="constant")


@extractor("MirrorPad")
def mirror_pad(x: Value, pads: Value, *, mode: Literal["REFLECT", "SYMMETRIC"]) -> Value:
    return ops.Pad(x, *_begin_and_end(pads), pad_mode=mode.lower())


@extractor("Tile")
def tile(x: Value, repeats: Value) -> Value:
    return x if repeats.tensor and set(repeats.ints("repeats")) <= {1} else ops.Tile(x, repeats)


@extractor("BroadcastTo")
def broadcast_to(x: Value, shape: Value) -> Value:
    return ops.Broadcast(x, shape, mode="numpy")


@extractor("ReverseV2")
def reverse(x: Value, axes: Value) -> Value:
    return reduce(flip, normal_axes(axes.ints("the axes"), x.rank), x)


@extractor("Roll")
def roll(x: Value, shifts: Value, axes: Value) -> Value:
    for at, axis in enumerate(axes.ints("the axes")):
        x = indexing.roll(x, ops.Gather(vector(shifts), at, 0), axis)
    return x


@extractor("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, seq_dim: int, batch_dim: int = 0) -> Value:
    return reverse_sequences(x, lengths, seq_dim, batch_dim)


@extractor("DepthToSpace", "SpaceToDepth")
def depth_and_space(
    x: Value, *, block_size: int, data_format: Format = "NHWC", node: SourceNode
) -> Value:
    op = ops.DepthToSpace if node.operator == "DepthToSpace" else ops.SpaceToDepth
    y = op(channels_first(x, data_format), block_size=block_size, mode="blocks_first")
    return in_layout(y, data_format)


@extractor("SpaceToBatchND", "BatchToSpaceND")
def batch_and_space(x: Value, block: Value, margins: Value, *, node: SourceNode) -> Value:
    op = SpaceToBatch if node.operator.startswith("Space") else BatchToSpace
    return op(x, *_begin_and_end(margins), block=block.ints("the block"))


@extractor("SpaceToBatch", "BatchToSpace")
def batch_and_square(x: Value, margins: Value, *, block_size: int, node: SourceNode) -> Value:
    return batch_and_space(x, constant([block_size] * 2), margins, node=node)
