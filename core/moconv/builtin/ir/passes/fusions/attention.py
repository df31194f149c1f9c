"""Attention, which the runtime compiles into one kernel, however it is spelled."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, before_barrier
from moconv.builtin.ir.passes.neighbours import MOST_STEPS, producers, readers
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value, types
from moconv.graph.builder import build
from moconv.graph.dims import static
from moconv.plugin import body_replacement


@body_replacement("ir.shared-attention", **guard())
def shared_attention(graph: Graph) -> Graph:
    """Puts a barrier behind an attention that is compared, or has several readers with arithmetic.

    At static shapes, the runtime ends the process if that also reads a sum such as the query.
    """
    changes = {}
    for node in graph.nodes_of(ops.MatMul, ops.ScaledDotProductAttention):
        if node.op is ops.MatMul and ops.Softmax not in {x.op for x in producers(node.inputs[0])}:
            continue
        (y,) = node.outputs
        uses = readers(y, graph)
        is_shared = len(uses) > 1 and any(use and use.op.elementwise for use in uses)
        if is_shared or _is_compared(y, graph):
            changes[y] = before_barrier(node)
    return graph.substitute(changes)


def _is_compared(y: Value, graph: Graph) -> bool:
    """Directly, or after a chain of arithmetic."""
    for _ in range(MOST_STEPS):
        if not ((node := graph.only_use(y)) and node.op.elementwise):
            break
        (y,) = node.outputs
        if y.type is types.boolean:
            return True
    return False


@body_replacement("ir.attention-at-ports", **guard())
def attention_at_ports(graph: Graph) -> Graph:
    """Among several attentions at open sizes, puts a barrier between each and a port of the model.

    Under bfloat16 that one would stay in float32, and fail on the kernel cached for another.
    """
    attentions = [nodes for nodes in _attentions(graph) if not static(nodes[-1].outputs[0].shape)]
    if len(attentions) < 2:
        return graph
    changes = {}
    for node in (node for nodes in attentions for node in nodes):
        (y,), inputs = node.outputs, [barrier(x) if _is_input(x) else x for x in node.inputs[:3]]
        if (is_output := None in graph.uses(y)) or inputs != node.inputs[:3]:
            (again,) = build(node.op, [*inputs, *node.inputs[3:]], node.attributes)
            changes[y] = barrier(again) if is_output else again
    return graph.substitute(changes)


def _attentions(graph: Graph) -> list[list[Node]]:
    """The products of each attention, in order."""
    found = [[node] for node in graph.nodes_of(ops.ScaledDotProductAttention)]
    for softmax in graph.nodes_of(ops.Softmax):
        second = graph.only_use(softmax.outputs[0])
        if second and second.op is ops.MatMul:
            found += ([first, second] for first in _scoring(softmax.inputs[0], steps=2))
    return found


def _scoring(scores: Value, steps: int) -> list[Node]:
    """The product behind the scores, which may have been scaled and masked since."""
    if not (node := scores.producer):
        return []
    if node.op.elementwise and steps:
        return [first for x in node.inputs for first in _scoring(x, steps - 1)][:1]
    return [node] if node.op is ops.MatMul else []


def _is_input(x: Value) -> bool:
    if x.producer and x.producer.op is ops.Transpose:
        x = x.producer.inputs[0]
    return not (x.producer or x.tensor)
