"""Operators that rearrange, join, repeat or pad."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings.basics import (
    concat,
    flip,
    size,
    sizes,
    stack,
    swap_axes,
    transpose,
    unsqueeze,
    vector,
)
from moconv.plugin import Extractors, listed
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import flat, is_numpy

extractor = Extractors()


@extractor("transpose", "_np_transpose")
def transpose_(x: Value, *, axes: Ints = ()) -> Value:
    return transpose(x, [normal_axis(axis, x.rank) for axis in axes] or range(x.rank)[::-1])


@extractor("SwapAxis", "swapaxes")
def swap_axes_(x: Value, *, dim1: int = 0, dim2: int = 0) -> Value:
    return swap_axes(x, dim1, dim2)


@extractor("Concat", "concat", "_rnn_param_concat")
def concat_(first: Value, *rest: Value, dim: int = 1) -> Value:
    return concat([first, *rest], dim)


@extractor("_npi_concatenate")
def concatenate(first: Value, *rest: Value, axis: int | None = 0) -> Value:
    return concat([flat(x) if axis is None else x for x in (first, *rest)], axis or 0)


@extractor("stack", "_npi_stack")
def stack_(first: Value, *rest: Value, axis: int = 0) -> Value:
    return stack([first, *rest], axis)


@extractor("reverse", "flip")
def reverse(x: Value, *, axis: int | Ints) -> Value:
    return reduce(flip, listed(axis), x)


@extractor("_npi_flip")
def numpy_flip(x: Value, *, axis: int | Ints | None = None) -> Value:
    return reverse(x, axis=tuple(range(x.rank)) if axis is None else axis)


@extractor("repeat")
def repeat(x: Value, *, repeats: int, axis: int | None = None) -> Value:
    x, axis = (flat(x), 0) if axis is None else (x, normal_axis(axis, x.rank))
    before, after = sizes(x, range(axis)), sizes(x, range(axis + 1, x.rank))
    spread = ops.Tile(
        ops.Unsqueeze(x, [axis + 1]), [*[1] * (axis + 1), repeats, *[1] * (x.rank - axis - 1)]
    )
    return ops.Reshape(spread, vector(before, size(x, axis) * repeats, after))


@extractor("tile")
def tile(x: Value, *, reps: Ints = ()) -> Value:
    x = unsqueeze(x, range(len(reps) - x.rank))
    return ops.Tile(x, [*[1] * (x.rank - len(reps)), *reps])


@extractor("broadcast_to", "_npi_broadcast_to")
def broadcast_to(x: Value, *, shape: Ints, node: SourceNode) -> Value:
    """A code in place of a size keeps the size that x has."""
    keep = -2 if is_numpy(node) else 0
    return ops.Broadcast(x, [1 if count == keep else count for count in shape])


@extractor("broadcast_axis", "broadcast_axes")
def broadcast_axis(x: Value, *, axis: int | Ints = (), size: int | Ints = ()) -> Value:
    return _stretched(x, listed(axis), listed(size))


@extractor("broadcast_like")
def broadcast_like(
    x: Value, like: Value, *, lhs_axes: int | Ints = (), rhs_axes: int | Ints = ()
) -> Value:
    own, other = listed(lhs_axes), listed(rhs_axes)
    return _stretched(
        x, own or range(x.rank), [size(like, axis) for axis in other or range(like.rank)]
    )


def _stretched(x: Value, axes: Sequence[int], counts: Sequence[Value | int]) -> Value:
    if len(axes) != len(counts):
        raise ConversionError(f"it has {len(axes)} axes but {len(counts)} sizes")
    wanted = dict(zip(normal_axes(axes, x.rank), counts, strict=True))
    return ops.Broadcast(x, vector(*(wanted.get(axis, 1) for axis in range(x.rank))))


@extractor("Pad", "pad")
def pad(
    x: Value,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Ints,
    constant_value: float = 0,
) -> Value:
    fill = [constant_value] if mode == "constant" else []
    return ops.Pad(x, list(pad_width[::2]), list(pad_width[1::2]), *fill, pad_mode=mode)


@extractor("depth_to_space", "space_to_depth")
def depth_and_space(x: Value, *, block_size: int, node: SourceNode) -> Value:
    op = ops.DepthToSpace if node.operator == "depth_to_space" else ops.SpaceToDepth
    return op(x, block_size=block_size, mode="blocks_first")
