"""The runtime caches rearranged weights by their address, whichever op they were meant for."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Op, Value
from moconv.plugin import graph_replacement, in_all_graphs

_FORWARD = (ops.Convolution, ops.GroupConvolution)
_BACKWARD = (ops.ConvolutionBackpropData, ops.GroupConvolutionBackpropData)


@graph_replacement("ir.tied-weights", **guard())
def tied_weights(graph: Graph) -> Graph:
    """A transposed convolution that may share its weights with a plain one gets a copy as it
    compiles.

    The runtime caches rearranged weights by their address, in a form that suits only one of the
    two.
    """
    sizes = {size for body in graph.with_bodies() for _, size in _with_weights(body, _FORWARD)}

    def untied(body: Graph) -> Graph:
        tied = [node for node, size in _with_weights(body, _BACKWARD) if size in sizes]
        return body.substitute({node.outputs[0]: _on_a_copy(node) for node in tied})

    return in_all_graphs(graph, untied)


def _with_weights(graph: Graph, kinds: tuple[Op, ...]) -> list[tuple[Node, int]]:
    nodes = graph.nodes_of(*kinds)
    return [(node, tensor.nbytes) for node in nodes if (tensor := node.inputs[1].tensor)]


def _on_a_copy(node: Node) -> Value:
    x, weights = node.inputs
    assert isinstance(node.op, Op)
    return node.op(x, barrier(weights), **node.attributes)
