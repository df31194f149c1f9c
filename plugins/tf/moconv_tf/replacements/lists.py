"""Lists as plain tensors, where no loop has taken them over."""

from moconv import ops
from moconv.graph import Node, Value, types
from moconv.lowerings.basics import cast, pad_axis, require, size, sizes, unsqueeze, vector
from moconv.plugin import op_replacement
from moconv_tf.own_ops import NewList, SetItem
from moconv_tf.uneven.padded import padded_alike


@op_replacement("tf.lower-set-item", SetItem, run_before=["lowered"])
def lower_set_item(node: Node) -> Value | None:
    items, index, item = node.inputs
    if items.shape is None or item.shape is None:  # saving will ask for the shape
        return None
    items, index = unsqueeze(items, range(items.rank, item.rank + 1)), cast(index, types.i64)
    if node.outputs[0].dims[0] != items.dims[0]:
        items = pad_axis(items, 0, 0, ops.Maximum(index + 1 - size(items, 0), 0))
    uneven = node.attributes["uneven"]
    items, row = padded_alike(items, ops.Unsqueeze(item, [0]), uneven)
    axes = range(1, row.rank)
    if any(items.dims[axis] != row.dims[axis] for axis in axes if axis not in uneven):
        # It takes its first item's shape, and then must keep it.
        is_blank = ops.ReduceLogicalAnd(ops.Equal(ops.Reshape(items, [-1]), 0), [0])
        items = require(items, is_blank | ops.Equal(sizes(items, axes), sizes(row, axes)))
        items = ops.Broadcast(items, vector(size(items, 0), sizes(row, axes)), mode="numpy")
    return ops.ScatterNDUpdate(items, ops.Reshape(index, [1, 1]), row)


@op_replacement("tf.lower-new-list", NewList, run_before=["lowered"])
def lower_new_list(node: Node) -> Value:
    length, zero = node.inputs
    return ops.Broadcast(zero, vector(length, *node.attributes["item"]), mode="numpy")
