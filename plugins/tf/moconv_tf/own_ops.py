"""The plugin's own ops. They stay whole until the idioms that they are part of have been found."""

from math import prod

from moconv import ConversionError
from moconv.graph import Dim, Ints, Range, Shape, Value, op
from moconv.graph.dims import as_size, bounds


def _spatial(x: Value, begin: Value, end: Value, block: Ints) -> list[tuple[Dim, Dim, int]]:
    """For each axis of the block: its size, its margins together, and the block's size."""
    if min(block, default=0) < 1 or x.rank <= len(block) or len(begin.elements()) != len(block):
        raise ConversionError(f"a block of {list(block)} does not fit the input or its margins")
    if any(bounds(margin)[1] < 0 for margin in (*begin.elements(), *end.elements())):
        raise ConversionError("its paddings or crops are negative")
    margins = [a + b for a, b in zip(begin.elements(), end.elements(), strict=True)]
    return list(zip(x.dims[1:], margins, block, strict=False))


@op(name="tf.SpaceToBatch")
def SpaceToBatch(x: Value, begin: Value, end: Value, *, block: Ints) -> Shape:
    """Pads the axes after the first, and makes an image of the cells at each place in a block."""
    spatial = [
        as_size((size + pads) // step) for size, pads, step in _spatial(x, begin, end, block)
    ]
    return as_size(x.dims[0] * prod(block)), *spatial, *x.dims[1 + len(block) :]


@op(name="tf.BatchToSpace")
def BatchToSpace(x: Value, begin: Value, end: Value, *, block: Ints) -> Shape:
    """The inverse, which crops."""
    spatial = [as_size(size * step - crops) for size, crops, step in _spatial(x, begin, end, block)]
    return x.dims[0] // prod(block), *spatial, *x.dims[1 + len(block) :]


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
