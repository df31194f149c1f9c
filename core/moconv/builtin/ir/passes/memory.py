"""Tensors that the runtime would let share memory, although it then moves one of them."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import behind_barrier
from moconv.builtin.ir.passes.neighbours import passed_on
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.plugin import body_replacement
from moconv.source import reachable

_IN_PLACE = (ops.BatchNormInference, ops.MVN, ops.PReLU, ops.Softmax)


@body_replacement("ir.shared-transposes", **guard())
def shared_transposes(graph: Graph) -> Graph:
    """A Transpose to channels first or last gets a copy of a tensor that is joined, returned, or
    also computed on under another shape.

    Beside a convolution it becomes a view. The runtime then moves the tensor into the Concat or the
    output, or overwrites it, and the view shows garbage.
    """
    changes, has_images = {}, bool(graph.nodes_of(*ops.CONVOLUTIONS, ops.Interpolate))
    twins: dict[Value, list[Value]] = {}
    for node in graph.nodes_of(ops.Transpose):
        x, order = node.inputs[0], node.inputs[1].ints("the order of axes")
        moves_channels = x.rank > 2 and (order[1] == x.rank - 1 or (has_images and order[-1] == 1))
        if moves_channels:
            twins = twins or _twins(graph)
            if any(_is_spoiled(twin, node, graph) for twin in twins.get(x, [x])):
                changes[node.outputs[0]] = behind_barrier(node, x)
    return graph.substitute(changes)


def _twins(graph: Graph) -> dict[Value, list[Value]]:
    """For each result, all that the same ops compute of the same values. The runtime joins them."""
    groups: dict[object, list[Value]] = {}
    twins: dict[Value, list[Value]] = {}

    def identity(x: Value) -> object:
        if x.tensor and x.known is not None:
            return x.known.tobytes()
        return twins[x][0] if x in twins else x

    for node in graph.nodes:
        operands = tuple(map(identity, node.inputs))
        for at, y in enumerate(node.outputs):
            twins[y] = groups.setdefault((node.op.name, operands, at), [])
            twins[y].append(y)
    return twins


def _is_spoiled(x: Value, transpose: Node, graph: Graph) -> bool:
    while x.producer and (source := passed_on(x.producer)) is not None and source.producer:
        x = source
    if x.producer is None or (x.producer.op.reshapes and not x.producer.inputs[0].producer):
        return False  # the runtime leaves an input where it is

    def views(value: Value) -> list[Value]:
        users = (use for use in graph.uses(value) if use and use is not transpose)
        return [y for use in users if _may_be_view(use, value) for y in use.outputs]

    def spoils(use: Node | None, value: Value) -> bool:
        if use is None or use.op is ops.Concat:
            return True
        may_overwrite = use.op.elementwise or use.op in _IN_PLACE
        return may_overwrite and value is not x and len(graph.uses(value)) == 1

    return any(spoils(use, value) for value in reachable([x], views) for use in graph.uses(value))


def _may_be_view(node: Node, x: Value) -> bool:
    """A Gather or a Transpose moves nothing where a size is 1, as reshaping may make any."""
    if node.op in (ops.Gather, ops.Transpose):
        return node.inputs[0] is x
    return passed_on(node) is x
