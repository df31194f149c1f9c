"""Softmax, norms and rotary embeddings that are spelled out in unusual ways."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import before_barrier, behind_barrier
from moconv.builtin.ir.passes.neighbours import MOST_STEPS
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Op, Value
from moconv.graph.dims import may_equal
from moconv.plugin import body_replacement


@body_replacement("ir.dropped-axes", **guard(after=["ir.computed-axes"]))
def dropped_axes(graph: Graph) -> Graph:
    """Puts a barrier behind a sum or mean without `keep_dims` that is broadcast to its old rank.

    The runtime takes that for a softmax or a normalization, as if the axes had been kept.
    """
    changes = {}
    for node in graph.nodes_of(ops.ReduceSum, ops.ReduceMean, ops.ReduceMax):
        x, (y,) = node.inputs[0], node.outputs
        if y.type.is_float and 0 < y.rank < x.rank and _is_broadcast(y, x.rank, graph):
            changes[y] = before_barrier(node)
    return graph.substitute(changes)


def _is_broadcast(y: Value, rank: int, graph: Graph) -> bool:
    values = [y]
    for _ in range(MOST_STEPS):
        users = {use for x in values for use in graph.uses(x) if use and use.op.elementwise}
        values = [use.outputs[0] for use in users]
        if any(x.rank >= rank for x in values):
            return True
    return False


@body_replacement("ir.rope-by-hand", **guard())
def rope_by_hand(graph: Graph) -> Graph:
    """Puts a barrier into `x * cos + Concat(-x2, x1) * sin`, unless it has the usual shapes.

    The RoPE kernel takes halves of one size, and reads cos and sin as if they were not broadcast.
    """
    changes = {}
    for joined in graph.nodes_of(ops.Concat):
        (rotated,) = joined.outputs
        if len(joined.inputs) != 2 or not rotated.type.is_float:
            continue
        for product in _readers(rotated, ops.Multiply, graph):
            for total in _readers(product.outputs[0], ops.Add, graph):
                if _is_unusual_rope(joined, product, total):
                    changes[product.outputs[0]] = behind_barrier(product, rotated)
    return graph.substitute(changes)


def _readers(x: Value, op: Op, graph: Graph) -> list[Node]:
    return [use for use in graph.uses(x) if use and use.op is op]


def _is_unusual_rope(joined: Node, product: Node, total: Node) -> bool:
    (rotated,), (first, second) = joined.outputs, joined.inputs
    other = _other_input(total, product.outputs[0]).producer
    if other is None or other.op is not ops.Multiply:
        return False
    sin = _other_input(product, rotated)
    if sin.rank < 2 or not may_equal(first.dims[-1], second.dims[-1]):
        return True
    has_cos = any(
        x.rank == sin.rank and all(map(may_equal, x.dims, sin.dims)) for x in other.inputs
    )
    is_whole = all(may_equal(x.dims[-1], rotated.dims[-1]) for x in (sin, *other.inputs) if x.rank)
    return not (has_cos and is_whole and sin.rank <= rotated.rank)


def _other_input(node: Node, x: Value) -> Value:
    return node.inputs[1] if node.inputs[0] is x else node.inputs[0]
