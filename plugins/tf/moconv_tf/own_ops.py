"""The plugin's own ops. They stay whole until the idioms that they are part of have been found."""

from moconv.graph import Ints, Range, Shape, Value, op
from moconv.graph.dims import as_size, bounds
from moconv.lowerings.blocks import BatchToSpace, SpaceToBatch


@op(name="tf.NewList", type=1)
def NewList(length: Value, zero: Value, *, item: Ints) -> Shape:
    """A list is the tensor of its items, stacked. In a new one, a size that is not known is 1."""
    return as_size(length.elements()[0]), *item


@op(name="tf.SetItem", alike=slice(0, None, 2))
def SetItem(items: Value, index: Value, item: Value) -> Shape:
    """The list grows as far as the index."""
    length = items.dims[0]
    return length if bounds(index.elements()[0])[1] < bounds(length)[0] else Range(), *item.dims


ALL = [SpaceToBatch, BatchToSpace, NewList, SetItem]
