"""The ops that can work in any order of axes, and how to give one another order."""

from collections.abc import Callable, Sequence

from moconv import ops
from moconv.builtin.passes.transposes import inverse
from moconv.graph import Declaration, Ints, Node, Value
from moconv.graph.builder import build
from moconv.lowerings.basics import transpose

_AXES_INPUT = dict.fromkeys(
    (*ops.REDUCTIONS, ops.Squeeze, ops.Split, ops.VariadicSplit, ops.CumSum), 1
) | {ops.Gather: 2, ops.Slice: 4}
"""Where an op names axes."""
_PER_AXIS_INPUTS: dict[Declaration, Ints] = {ops.Pad: (1, 2), ops.Tile: (1,)}
"""Where an op has a number for each axis."""
_AXIS_ATTRIBUTE = (ops.Concat, ops.Softmax, ops.LogSoftmax)


def data_inputs(node: Node) -> Sequence[Value]:
    """The inputs that have to be in the node's order of axes. None if it knows only one order."""
    op, inputs = node.op, node.inputs
    if any(x.shape is None for x in (*inputs, *node.outputs)):
        return ()
    if op.elementwise or op is ops.Concat:
        return inputs
    if op is ops.PReLU:
        is_uniform = inputs[1].tensor is not None and set(inputs[1].dims) <= {1}
        return inputs[:1] if is_uniform else inputs if inputs[1].rank > 1 else ()
    if op is ops.Gather and (inputs[1].rank > 1 or node.attributes["batch_dims"]):
        return ()
    if op in _AXES_INPUT:
        return inputs[:1] if inputs[_AXES_INPUT[op]].tensor else ()
    return inputs[:1] if op in (ops.ShapeOf, *_PER_AXIS_INPUTS, *_AXIS_ATTRIBUTE) else ()


def order_left(node: Node, order: Ints) -> Ints:
    """The order of the output's axes when the input's are in this one."""
    if node.outputs[0].rank == len(order):
        return order
    if node.op is ops.ShapeOf:
        return (0,)
    dropped = {axis % len(order) for axis in node.inputs[_AXES_INPUT[node.op]].ints("the axes")}
    kept = [axis for axis in order if axis not in dropped]
    return tuple(map(sorted(kept).index, kept))


def permuted(node: Node, order: Ints, reorder: Callable[[Value], Value]) -> Sequence[Value]:
    """The node's outputs in `order_left`. `reorder` gives a data input in the order."""
    op, places, attributes = node.op, inverse(order), dict(node.attributes)
    count = len(data_inputs(node))
    inputs = [*map(reorder, node.inputs[:count]), *node.inputs[count:]]
    if op is ops.ShapeOf:
        return [ops.Gather(ops.ShapeOf(*inputs), places, 0)]
    if op in _AXES_INPUT:
        inputs[_AXES_INPUT[op]] = ops.Gather(places, inputs[_AXES_INPUT[op]], 0)
    for at in _PER_AXIS_INPUTS.get(op, ()):
        inputs[at] = ops.Gather(inputs[at], order, 0)
    if op in _AXIS_ATTRIBUTE:
        attributes["axis"] = places[attributes["axis"]]
    return build(op, inputs, attributes)


def restored(y: Value, order: Ints) -> Value:
    return transpose(y, inverse(order))
