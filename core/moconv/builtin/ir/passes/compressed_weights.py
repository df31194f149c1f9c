"""The runtime fuses the scaling of 4- and 8-bit weights into their user, whatever its axes."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.builtin.ir.passes.neighbours import readers
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.builder import unfolded
from moconv.graph.dims import static
from moconv.plugin import body_replacement

_SCALING = (ops.Add, ops.Subtract, ops.Multiply, ops.Divide)


@body_replacement("ir.compressed-weights", **guard(after=["ir.added-axes"]))
def compressed_weights(graph: Graph) -> Graph:
    """Has 4- and 8-bit weights expanded as the model compiles, if their scales lie on other axes
    than usual, or their groups' size is no power of two.

    The runtime takes the scales to lie along the output channels, and misreads such groups.
    """
    changes = {}
    for node in graph.nodes_of(ops.Convert):
        (x,), (y,) = node.inputs, node.outputs
        is_weight = x.tensor and x.type.is_integer and x.type.bits <= 8 and y.type.is_float
        if is_weight and x.rank > 1 and not _is_read_rightly(y, graph):
            changes[y] = barrier(unfolded(ops.Convert, [x], destination_type=y.type))
    return graph.substitute(changes)


def _only_use(x: Value, graph: Graph) -> Node | None:
    uses = readers(x, graph)
    return uses[0] if len(uses) == 1 else None


def _is_read_rightly(y: Value, graph: Graph) -> bool:
    stored, layouts = y.dims, set()
    while (node := _only_use(y, graph)) and node.op in _SCALING:
        other = node.inputs[1] if node.inputs[0] is y else node.inputs[0]
        if node.op is ops.Subtract and node.inputs[1] is y:  # y is itself a zero point
            return True
        sizes = enumerate(other.dims, len(stored) - other.rank)
        layouts.add(frozenset(axis for axis, size in sizes if size != 1))
        y = node.outputs[0]
    if not (layouts := layouts - {frozenset()}):
        return not any(use and use.op in _SCALING for use in readers(y, graph))
    while (node := _only_use(y, graph)) and node.op in (ops.Reshape, ops.Convert):
        y = node.outputs[0]
    for use in readers(y, graph):
        if use and use.op in ops.CONVOLUTIONS:
            continue
        if (rows := _output_axis(use, y)) is None or len(layouts) > 1 or len(stored) > 3:
            return False
        channels, groups = (0, 1) if rows == 0 else (len(stored) - 1, 0)
        allowed = [{channels}, {channels, groups}] if len(stored) == 3 else [{channels}]
        if stored[channels] != y.dims[rows] or not all(axes in allowed for axes in layouts):
            return False
        members = static(stored[2 if rows == 0 else 1 :]) or (1,)
        if any(len(axes) > 1 for axes in layouts) and members[0].bit_count() > 1:
            return False
    return True


def _output_axis(use: Node | None, weights: Value) -> int | None:
    """The axis of a matrix along which the runtime expects the scales."""
    if use is None or weights.rank != 2:
        return None
    if use.op is ops.MatMul and use.inputs[0] is not weights:
        return 0 if use.attributes["transpose_b"] else 1
    is_lookup = use.op is ops.Gather and use.inputs[2].elements() == [0]
    return 0 if is_lookup else None
