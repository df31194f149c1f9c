"""SpaceToBatch and BatchToSpace, where they are not part of an idiom."""

from moconv import ops
from moconv.graph import Node, Value
from moconv.lowerings.basics import size, sizes, transpose, vector
from moconv.plugin import op_replacement
from moconv_tf.own_ops import BatchToSpace, SpaceToBatch


def padded(x: Value, begin: Value, end: Value) -> Value:
    """With zeros, on the axes after the first."""
    rest = [0] * (x.rank - 1 - len(begin.elements()))
    return ops.Pad(x, vector(0, begin, *rest), vector(0, end, *rest), 0, pad_mode="constant")


def _block_first(count: int, rank: int) -> list[int]:
    """From [batch, cells, block, cells, block, ...] to [*blocks, batch, *cells, ...]."""
    pairs = 2 * count + 1
    return [*range(2, pairs, 2), 0, *range(1, pairs, 2), *range(pairs, rank + count)]


@op_replacement("tf.lower-space-to-batch", SpaceToBatch, run_before=["lowered"])
def lower_space_to_batch(node: Node) -> Value:
    x, block = padded(*node.inputs), node.attributes["block"]
    cells = [size(x, axis) / step for axis, step in enumerate(block, 1)]
    rest = sizes(x, range(1 + len(block), x.rank))
    pairs = [part for pair in zip(cells, block, strict=True) for part in pair]
    y = transpose(
        ops.Reshape(x, vector(size(x, 0), *pairs, rest)), _block_first(len(block), x.rank)
    )
    return ops.Reshape(y, vector(-1, *cells, rest))


@op_replacement("tf.lower-batch-to-space", BatchToSpace, run_before=["lowered"])
def lower_batch_to_space(node: Node) -> Value:
    (x, begin, end), block = node.inputs, node.attributes["block"]
    axes, order = range(1, 1 + len(block)), _block_first(len(block), x.rank)
    y = ops.Reshape(x, vector(*block, -1, sizes(x, range(1, x.rank))))
    y = transpose(y, [order.index(axis) for axis in range(y.rank)])
    spatial = sizes(x, axes) * block
    y = ops.Reshape(y, vector(-1, spatial, sizes(x, range(axes.stop, x.rank))))
    return ops.Slice(y, begin, spatial - end, [1] * len(block), list(axes))
