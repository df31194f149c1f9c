"""Layers into which the runtime fuses a constant for each channel, at the wrong axis."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import behind_barrier
from moconv.builtin.ir.passes.neighbours import is_constant, passed_on
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.plugin import body_replacement


@body_replacement("ir.mistaken-channels", **guard(after=["ir.computed-axes"]))
def mistaken_channels(graph: Graph) -> Graph:
    """Puts a barrier before a constant along axis 1, after a linear layer on 4 axes or more, or a
    reduction of 3 axes.

    The runtime fuses the constant into the layer, and applies it along another axis.
    """
    changes = {}
    for layer in graph.nodes_of(ops.MatMul, *ops.REDUCTIONS):
        y = layer.outputs[0]
        if layer.op is ops.MatMul:
            axes = [1] if y.rank >= 4 and is_constant(layer.inputs[1]) else []
        else:
            axes = [0, 1] if layer.inputs[0].rank == 3 and y.type.is_float else []
        while axes and (node := _only_reader(y, graph)) and _may_fuse(node):
            if any(axis in axes for x in node.inputs for axis in _axes_of_constant(x, node)):
                changes[node.outputs[0]] = behind_barrier(node, y)
                break
            y = node.outputs[0]
    return graph.substitute(changes)


def _only_reader(x: Value, graph: Graph) -> Node | None:
    """The runtime may fold a ShapeOf, and may share two nodes that are equal."""
    readers = [use for use in graph.uses(x) if use and use.op is not ops.ShapeOf]
    return readers[0] if readers and len({use.op for use in readers}) == 1 else None


def _may_fuse(node: Node) -> bool:
    if node.op.elementwise or node.op in (ops.PReLU, ops.BatchNormInference):
        return sum(not is_constant(x) for x in set(node.inputs)) == 1
    return passed_on(node) is not None


def _axes_of_constant(x: Value, user: Node) -> list[int]:
    """The axes of the user's result along which x varies, if it is a constant."""
    if not (x.type.is_float and is_constant(x)):
        return []
    is_along_channels = user.op in (ops.PReLU, ops.BatchNormInference) and x.rank == 1
    first = 1 if is_along_channels else user.outputs[0].rank - x.rank
    return [axis for axis, size in enumerate(x.dims, first) if size != 1]
