"""Tensors that the runtime would let share memory, although it then moves one of them."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import behind_barrier
from moconv.builtin.ir.passes.neighbours import passed_on
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.dims import may_equal
from moconv.plugin import body_replacement
from moconv.source import reachable


@body_replacement("ir.shared-transposes", **guard())
def shared_transposes(graph: Graph) -> Graph:
    """A Transpose to channels first or last gets a copy of a tensor that is joined or returned.

    Beside a convolution it becomes a view. The runtime then moves the tensor into the Concat or the
    output, and the view shows garbage.
    """
    changes, has_images = {}, bool(graph.nodes_of(*ops.CONVOLUTIONS, ops.Interpolate))
    for node in graph.nodes_of(ops.Transpose):
        x, order = node.inputs[0], node.inputs[1].ints("the order of axes")
        moves_channels = x.rank > 2 and (order[1] == x.rank - 1 or (has_images and order[-1] == 1))
        if moves_channels and _is_moved(x, node, graph):
            changes[node.outputs[0]] = behind_barrier(node, x)
    return graph.substitute(changes)


def _is_moved(x: Value, transpose: Node, graph: Graph) -> bool:
    while x.producer and (source := passed_on(x.producer)) is not None:
        x = source
    if x.producer is None:
        return False

    def views(value: Value) -> list[Value]:
        users = (use for use in graph.uses(value) if use and use is not transpose)
        return [y for use in users if _may_be_view(use, value) for y in use.outputs]

    uses = [use for value in reachable([x], views) for use in graph.uses(value)]
    return any(use is None or use.op is ops.Concat for use in uses)


def _may_be_view(node: Node, x: Value) -> bool:
    """Where a size is 1, a Gather or a Transpose moves nothing."""
    if node.op in (ops.Gather, ops.Transpose):
        return node.inputs[0] is x and any(may_equal(size, 1) for size in x.dims)
    return passed_on(node) is x
