"""Views and copies that keep the order of elements, or only reorder axes."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings.basics import (
    along,
    merge_axes,
    move_axis,
    shape_of,
    slice_axis,
    squeeze_all,
    swap_axes,
    transpose,
    unsqueeze,
    vector,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Axes, Sizes, axes_of, result_type

extractor = Extractors(by_name=True)


@extractor(
    "aten._to_copy", "aten.alias", "aten.clone", "aten.contiguous", "aten.detach",
    "aten.lift_fresh", "aten.to", "aten.type_as",
)  # fmt: skip
def same(x: Value, node: SourceNode, other: Value | None = None) -> Value:
    """The core casts it to the type that the file declares."""
    if node.types:
        result_type(node)
    return x


@extractor("aten.copy")
def copy(x: Value, src: Value) -> Value:
    return expand_as(src, x)


@extractor("aten.view", "aten._unsafe_view")
def view(x: Value, size: Sizes) -> Value:
    return ops.Reshape(x, vector(*size))


@extractor("aten.reshape")
def reshape(x: Value, shape: Sizes) -> Value:
    return view(x, shape)


@extractor("aten.reshape_as", "aten.view_as")
def reshape_as(x: Value, other: Value) -> Value:
    return ops.Reshape(x, shape_of(other))


@extractor("aten.flatten")
def flatten(x: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    return merge_axes(x, start_dim, end_dim)


@extractor.each({f"aten.atleast_{rank}d": rank for rank in (1, 2, 3)})
def at_least(
    rank: int, x: Value | None = None, tensors: tuple[Value, ...] = ()
) -> tuple[Value, ...]:
    """The first two axes are added in front, and a third behind."""
    matrices = (unsqueeze(y, range(min(rank, 2) - y.rank)) for y in (tensors if x is None else [x]))
    return tuple(along(y, 0, rank) for y in matrices)


@extractor("aten.unflatten")
def unflatten(x: Value, dim: int, sizes: Sizes) -> Value:
    axis = normal_axis(dim, x.rank)
    return ops.Reshape(
        x, vector(slice_axis(shape_of(x), 0, 0, axis), *sizes, slice_axis(shape_of(x), 0, axis + 1))
    )


@extractor("aten.squeeze")
def squeeze(x: Value, example: Ints, dim: Axes | None = None) -> Value:
    """An axis that is not 1 stays. Only the export's `example` sizes show that for `x[1:2]`."""
    if not x.rank or dim == ():
        return x
    axes = range(x.rank) if dim is None else normal_axes(axes_of(x, dim), x.rank)
    ones = [axis for axis in axes if example[axis] == 1]
    left = [axis for axis in range(x.rank) if axis not in ones]
    y = ops.Squeeze(x, ones) if ones else x
    return squeeze_all(y, [at for at, axis in enumerate(left) if axis in axes])


@extractor("aten.unsqueeze")
def unsqueeze_(x: Value, dim: int) -> Value:
    return ops.Unsqueeze(x, [dim])


@extractor("aten.permute")
def permute(x: Value, dims: Ints) -> Value:
    return transpose(x, normal_axes(dims, x.rank))


@extractor("aten.transpose")
def transpose_(x: Value, dim0: int, dim1: int) -> Value:
    return swap_axes(x, dim0, dim1)


@extractor("aten.swapaxes")
def swapaxes(x: Value, axis0: int, axis1: int) -> Value:
    return transpose_(x, axis0, axis1)


@extractor("aten.t", "aten.numpy_T")
def reverse_axes(x: Value) -> Value:
    return transpose(x, range(x.rank)[::-1])


@extractor("aten.mT")
def matrix_transpose(x: Value) -> Value:
    return move_axis(x, -1, -2)


@extractor("aten.movedim")
def movedim(x: Value, source: Axes, destination: Axes) -> Value:
    moved, places = (normal_axes(axes_of(x, axes), x.rank) for axes in (source, destination))
    order = [axis for axis in range(x.rank) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return transpose(x, order)


@extractor("aten.expand", "aten.broadcast_to")
def expand(x: Value, size: Sizes) -> Value:
    return ops.Broadcast(x, vector(*(1 if count == -1 else count for count in size))) if size else x


@extractor("aten.expand_as")
def expand_as(x: Value, other: Value) -> Value:
    return ops.Broadcast(x, shape_of(other)) if other.rank else x


@extractor("aten.broadcast_tensors")
def broadcast_tensors(tensors: tuple[Value, ...]) -> Sequence[Value]:
    whole = reduce(expand_as, tensors)
    return [expand_as(x, whole) for x in tensors]


@extractor("aten.meshgrid")
def meshgrid(tensors: tuple[Value, ...], indexing: Literal["ij", "xy"] = "ij") -> Sequence[Value]:
    count = len(tensors)
    axes = [1, 0, *range(2, count)] if indexing == "xy" and count > 1 else range(count)
    return broadcast_tensors(
        tuple(along(x, axis, count) for x, axis in zip(tensors, axes, strict=True))
    )
