"""Lists as plain tensors, where no loop has taken them over."""

from moconv import ops
from moconv.graph import Node, Value, types
from moconv.lowerings.basics import (
    cast,
    pad_axis,
    require,
    shape_of,
    size,
    sizes,
    unsqueeze,
    vector,
)
from moconv.plugin import op_replacement
from moconv_tf.own_ops import NewList, SetItem


@op_replacement("tf.lower-set-item", SetItem, run_before=["lowered"])
def lower_set_item(node: Node) -> Value | None:
    items, index, item = node.inputs
    if items.shape is None or item.shape is None:  # saving will ask for the shape
        return None
    items, index = unsqueeze(items, range(items.rank, item.rank + 1)), cast(index, types.i64)
    if items.dims[1:] != item.dims:  # it takes its first item's shape, and then must keep it
        is_blank = ops.ReduceLogicalAnd(ops.Equal(ops.Reshape(items, [-1]), 0), [0])
        items = require(
            items, is_blank | ops.Equal(sizes(items, range(1, items.rank)), shape_of(item))
        )
        items = ops.Broadcast(items, vector(size(items, 0), shape_of(item)), mode="numpy")
    if node.outputs[0].dims[0] != items.dims[0]:
        items = pad_axis(items, 0, 0, ops.Maximum(index + 1 - size(items, 0), 0))
    return ops.ScatterNDUpdate(items, ops.Reshape(index, [1, 1]), ops.Unsqueeze(item, [0]))


@op_replacement("tf.lower-new-list", NewList, run_before=["lowered"])
def lower_new_list(node: Node) -> Value:
    length, zero = node.inputs
    return ops.Broadcast(zero, vector(length, *node.attributes["item"]), mode="numpy")
