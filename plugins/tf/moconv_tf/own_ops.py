"""The plugin's own ops. They stay whole until the idioms that they are part of have been found."""

from moconv.graph import ElementType, Ints, Node, Range, Shape, Value, op
from moconv.graph.dims import as_size, bounds
from moconv.lowerings.blocks import BatchToSpace, SpaceToBatch


@op(name="tf.NewList", type=1)
def NewList(length: Value, zero: Value, *, item: Ints) -> Shape:
    """A list is the tensor of its items, stacked. In a new one, a size that is not known is 1."""
    return as_size(length.elements()[0]), *item


def new_list_behind(x: Value) -> Node | None:
    return x.producer if x.producer and x.producer.op is NewList else None


@op(name="tf.SetItem", alike=slice(0, None, 2))
def SetItem(items: Value, index: Value, item: Value, *, uneven: Ints = ()) -> Shape:
    """The list grows as far as the index. On its `uneven` axes, it is padded to fit every item."""
    length = items.dims[0]
    dims = [Range() if axis in uneven else dim for axis, dim in enumerate(item.dims, 1)]
    return length if bounds(index.elements()[0])[1] < bounds(length)[0] else Range(), *dims


@op(name="tf.UnevenList", type="element_type")
def UnevenList(*, element_type: ElementType, content: object) -> Shape:
    """Stands for a list of items that may differ in shape, until an extractor reads it."""
    return None


ALL = [SpaceToBatch, BatchToSpace, NewList, SetItem, UnevenList]
