"""An uneven list as two tensors: its items, padded to one shape and stacked, and their shapes."""

from collections.abc import Sequence
from typing import NamedTuple

from moconv import ops
from moconv.graph import Ints, Value, constant, types
from moconv.lowerings.basics import (
    arange,
    full,
    pad_axis,
    require,
    shape_of,
    size,
    sizes,
    slice_axis,
    unsqueeze,
    vector,
)
from moconv_tf.own_ops import NewList, SetItem, new_list_behind


class Padded(NamedTuple):
    """Items differ only along the axes that have no fixed size in `items`."""

    items: Value
    shapes: Value
    """For each item a 1 and then its sizes, or zeros if it has not been written."""

    @classmethod
    def of(cls, items: Value) -> "Padded":
        """From a new list, or from a stack."""
        if not (new := new_list_behind(items)):
            return cls(items, shapes_of_rows(items))
        width = (items.rank,) if items.rank > 1 else ()
        return cls(items, NewList(new.inputs[0], constant(0), item=width))

    def tensors(self) -> Sequence[Value]:
        return self

    def made_of(self, tensors: Sequence[Value]) -> "Padded":
        return Padded(*tensors)

    def with_rank(self, rank: int) -> "Padded":
        """A blank list that has learnt the rank of its stack."""
        if self.items.rank >= rank:
            return self
        shapes = full(vector(size(self.items, 0), rank), 0, types.i64)
        return Padded(unsqueeze(self.items, range(self.items.rank, rank)), shapes)

    def written(self, index: Value, item: Value) -> "Padded":
        if not item.rank:
            return self._replace(items=SetItem(self.items, index, item))
        uneven = uneven_axes(self.items, ops.Unsqueeze(item, [0]))
        return Padded(
            SetItem(self.items, index, item, uneven=uneven),
            SetItem(self.shapes, index, vector(1, shape_of(item))),
        )

    def taken(self, indices: Value) -> Value:
        """One item, or a stack of several."""
        if not self._open_axes:
            return ops.Gather(self.items, indices, 0)
        chosen = Padded(*(ops.Gather(x, vector(indices), 0) for x in self))
        stack = chosen._cropped(self._open_axes)
        return stack if indices.rank else ops.Squeeze(stack, [0])

    def concatenated(self) -> Value:
        """The items, joined along their first axis."""
        stack = self._cropped([axis for axis in self._open_axes if axis > 1])
        if 1 not in self._open_axes:
            return flattened(stack)
        lengths = ops.Select(_is_written(self.shapes), self.shapes, self._usual_shape())
        is_real = arange(size(stack, 1)) < slice_axis(lengths, 1, 1, 2)
        rows = ops.Squeeze(ops.NonZero(ops.Reshape(is_real, [-1])), [0])
        return ops.Gather(flattened(stack), rows, 0)

    @property
    def _open_axes(self) -> list[int]:
        return [at for at, dim in enumerate(self.items.dims) if at and not isinstance(dim, int)]

    def _usual_shape(self) -> Value:
        """An item that has not been written is zeros, in the shape of the others."""
        largest = ops.ReduceMax(self._shapes_and_a_blank(), [0])
        return ops.Select(slice_axis(largest, 0, 0, 1) > 0, largest, shape_of(self.items))

    def _shapes_and_a_blank(self) -> Value:
        """So that a reduction over them is never empty."""
        return pad_axis(self.shapes, 0, 0, 1)

    def _cropped(self, axes: Sequence[int]) -> Value:
        """The stack without its padding on these axes, where the items must therefore agree."""
        if not axes:
            return self.items
        shapes, stops = self._shapes_and_a_blank(), ops.Gather(self._usual_shape(), axes, 0)
        agrees = ops.Equal(ops.Gather(shapes, axes, 1), stops) | ~_is_written(shapes)
        return require(ops.Slice(self.items, [0] * len(axes), stops, [1] * len(axes), axes), agrees)


def _is_written(shapes: Value) -> Value:
    return slice_axis(shapes, 1, 0, 1) > 0


def shapes_of_rows(stack: Value) -> Value:
    """As `Padded.shapes`, for a stack without padding."""
    shape = vector(1, sizes(stack, range(1, stack.rank)))
    return ops.Broadcast(shape, vector(size(stack, 0), stack.rank), mode="numpy")


def flattened(stack: Value) -> Value:
    """With its first two axes as one."""
    rows = size(stack, 0) * size(stack, 1)
    return ops.Reshape(stack, vector(rows, sizes(stack, range(2, stack.rank))))


def uneven_axes(items: Value, new: Value) -> Ints:
    """The axes of a list's stack on which that of some new items may have another size."""
    dims = new.dims if items.rank == 1 or new_list_behind(items) else items.dims
    pairs = enumerate(zip(dims, new.dims, strict=True))
    return tuple(at for at, (a, b) in pairs if at and not (isinstance(a, int) and a == b))


def padded_alike(items: Value, new: Value, axes: Ints) -> tuple[Value, Value]:
    """Two stacks, each padded to the larger one's size on these axes."""
    for axis in axes:
        common = ops.Maximum(size(items, axis), size(new, axis))
        items, new = (pad_axis(x, axis, 0, common - size(x, axis)) for x in (items, new))
    return items, new
