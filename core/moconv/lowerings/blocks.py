"""SpaceToBatch and BatchToSpace, which no output format has.

A frontend returns the two ops from `infer`, runs `dilation.fuse_dilated_convolutions`, and then
replaces those that are left with `lower_space_to_batch` and `lower_batch_to_space`.
"""

from math import prod

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Dim, Ints, Node, Shape, Value, op
from moconv.graph.dims import as_size, bounds
from moconv.lowerings.basics import size, sizes, transpose, vector


def _spatial(x: Value, begin: Value, end: Value, block: Ints) -> list[tuple[Dim, Dim, int]]:
    """For each axis of the block: its size, its margins together, and the block's size."""
    if min(block, default=0) < 1 or x.rank <= len(block) or len(begin.elements()) != len(block):
        raise ConversionError(f"a block of {list(block)} does not fit the input or its margins")
    if any(bounds(margin)[1] < 0 for margin in (*begin.elements(), *end.elements())):
        raise ConversionError("its paddings or crops are negative")
    margins = [a + b for a, b in zip(begin.elements(), end.elements(), strict=True)]
    return list(zip(x.dims[1:], margins, block, strict=False))


@op()
def SpaceToBatch(x: Value, begin: Value, end: Value, *, block: Ints) -> Shape:
    """Pads the axes after the first, and makes an image of the cells at each place in a block."""
    spatial = [
        as_size((size + pads) // step) for size, pads, step in _spatial(x, begin, end, block)
    ]
    return as_size(x.dims[0] * prod(block)), *spatial, *x.dims[1 + len(block) :]


@op()
def BatchToSpace(x: Value, begin: Value, end: Value, *, block: Ints) -> Shape:
    """Interleaves the images that SpaceToBatch has made, and crops the axes after the first."""
    spatial = [as_size(size * step - crops) for size, crops, step in _spatial(x, begin, end, block)]
    return x.dims[0] // prod(block), *spatial, *x.dims[1 + len(block) :]


def pad_blocked_axes(x: Value, begin: Value, end: Value) -> Value:
    """x padded with zeros on the axes after the first, as SpaceToBatch pads it."""
    rest = [0] * (x.rank - 1 - len(begin.elements()))
    return ops.Pad(x, vector(0, begin, *rest), vector(0, end, *rest), 0, pad_mode="constant")


def _block_first(count: int, rank: int) -> list[int]:
    """From [batch, cells, block, cells, block, ...] to [*blocks, batch, *cells, ...]."""
    pairs = 2 * count + 1
    return [*range(2, pairs, 2), 0, *range(1, pairs, 2), *range(pairs, rank + count)]


def lower_space_to_batch(node: Node) -> Value:
    """A SpaceToBatch node as Pad, Reshape and Transpose."""
    x, block = pad_blocked_axes(*node.inputs), node.attributes["block"]
    cells = [size(x, axis) / step for axis, step in enumerate(block, 1)]
    rest = sizes(x, range(1 + len(block), x.rank))
    pairs = [part for pair in zip(cells, block, strict=True) for part in pair]
    y = transpose(
        ops.Reshape(x, vector(size(x, 0), *pairs, rest)), _block_first(len(block), x.rank)
    )
    return ops.Reshape(y, vector(-1, *cells, rest))


def lower_batch_to_space(node: Node) -> Value:
    """A BatchToSpace node as Reshape, Transpose and Slice."""
    (x, begin, end), block = node.inputs, node.attributes["block"]
    axes, order = range(1, 1 + len(block)), _block_first(len(block), x.rank)
    y = ops.Reshape(x, vector(*block, -1, sizes(x, range(1, x.rank))))
    y = transpose(y, [order.index(axis) for axis in range(y.rank)])
    spatial = sizes(x, axes) * block
    y = ops.Reshape(y, vector(-1, spatial, sizes(x, range(axes.stop, x.rank))))
    return ops.Slice(y, begin, spatial - end, [1] * len(block), list(axes))
