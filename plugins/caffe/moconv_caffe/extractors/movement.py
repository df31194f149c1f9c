"""Layers that reshape, reorder, cut or join."""

from collections.abc import Sequence

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, types
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings.basics import cast, concat, merge_axes, require, sizes, transpose, vector
from moconv.lowerings.indexing import channel_shuffle
from moconv.plugin import Extractors, listed
from moconv.source import SourceNode
from moconv_caffe.extractors.conventions import SomeInts

extractor = Extractors()


@extractor("Split")
def split(x: Value, *, node: SourceNode) -> Sequence[Value]:
    return [x] * len(node.outputs)


@extractor("Concat")
def concat_(first: Value, *others: Value, axis: int = 1, concat_dim: int | None = None) -> Value:
    return concat([first, *others], axis if concat_dim is None else concat_dim)


@extractor("Slice")
def slice_(
    x: Value,
    *,
    axis: int = 1,
    slice_dim: int | None = None,
    slice_point: SomeInts = (),
    node: SourceNode,
) -> Sequence[Value]:
    axis, points = axis if slice_dim is None else slice_dim, listed(slice_point)
    if not points:
        return ops.Split(x, axis, num_splits=len(node.outputs))
    if len(points) != len(node.outputs) - 1 or min(lengths := np.diff([0, *points])) < 1:
        raise ConversionError("it needs rising slice points, one fewer than it has tops")
    return ops.VariadicSplit(x, axis, [*lengths.tolist(), -1])


@extractor("Crop")
def crop(x: Value, like: Value, *, axis: int = 2, offset: SomeInts = 0) -> Value:
    axes = range(normal_axis(axis, x.rank), x.rank)
    starts = listed(offset) * (len(axes) if isinstance(offset, int) else 1)
    if len(starts) != len(axes):
        raise ConversionError(f"it needs one offset, or {len(axes)}")
    stops = sizes(like, axes) + starts
    return require(ops.Slice(x, starts, stops, [1] * len(axes), axes), stops <= sizes(x, axes))


@extractor("Reshape")
def reshape(x: Value, *, shape: Ints, axis: int = 0, num_axes: int = -1) -> Value:
    first = normal_axis(axis, x.rank + 1)
    kept = range(x.rank if num_axes == -1 else first + num_axes, x.rank)
    return ops.Reshape(x, vector(*[0] * first, *shape, sizes(x, kept)), special_zero=True)


@extractor("Flatten")
def flatten(x: Value, *, axis: int = 1, end_axis: int = -1) -> Value:
    return merge_axes(x, axis, end_axis)


@extractor("Tile")
def tile(x: Value, *, tiles: int, axis: int = 1) -> Value:
    return ops.Tile(x, [tiles if at == normal_axis(axis, x.rank) else 1 for at in range(x.rank)])


@extractor("Permute")
def permute(x: Value, *, order: SomeInts = ()) -> Value:
    first = normal_axes(listed(order), x.rank)
    return transpose(x, [*first, *(axis for axis in range(x.rank) if axis not in first)])


@extractor("ShuffleChannel")
def shuffle_channel(x: Value, *, group: int = 1) -> Value:
    return channel_shuffle(x, group)


@extractor("BatchReindex")
def batch_reindex(x: Value, indices: Value) -> Value:
    return ops.Gather(x, cast(indices, types.i32), 0)
