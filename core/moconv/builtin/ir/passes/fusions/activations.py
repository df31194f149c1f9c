"""Activations that are spelled out, with operands that the fused op does not take."""

from collections.abc import Iterator

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, behind_barrier
from moconv.builtin.ir.passes.neighbours import (
    MOST_STEPS,
    passed_on,
    with_constant,
)
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.dims import may_equal
from moconv.lowerings.basics import unsqueeze
from moconv.plugin import body_replacement

_IN_A_PRELU = (ops.Abs, ops.Multiply, ops.Negative, ops.ReLU, ops.Subtract)


@body_replacement("ir.prelu-by-hand", **guard())
def prelu_by_hand(graph: Graph) -> Graph:
    """In `ReLU(x) - slope * ReLU(-x)` and its like, the slope gets all the axes of x.

    The runtime makes a PReLU of them. That lays a vector along axis 1, and never broadcasts x.
    """
    changes = {}
    for relu in graph.nodes_of(ops.ReLU):
        (x,), (positive,) = relu.inputs, relu.outputs
        for total in graph.uses(positive):
            if total is None or total.op not in (ops.Add, ops.Subtract):
                continue
            for product, factor, slope in _slopes(total, positive):
                if _may_enlarge(slope, x):
                    changes[product.outputs[0]] = barrier(factor * slope)
                elif slope.rank == 1 < x.rank and slope.dims != (1,):
                    changes[product.outputs[0]] = factor * unsqueeze(slope, range(x.rank - 1))
    return graph.substitute(changes)


def _slopes(total: Node, positive: Value) -> Iterator[tuple[Node, Value, Value]]:
    """Each product with a constant in the other term, with its two factors."""
    value = total.inputs[1] if total.inputs[0] is positive else total.inputs[0]
    for _ in range(MOST_STEPS):
        node = value.producer
        if node is None or not (node.op in _IN_A_PRELU or passed_on(node) is not None):
            return
        operands = with_constant(node)
        if operands and node.op is ops.Multiply:
            yield node, *operands
        value = operands[0] if operands else node.inputs[0]


def _may_enlarge(constant: Value, x: Value) -> bool:
    pairs = zip(constant.dims[::-1], x.dims[::-1], strict=False)
    return constant.rank > x.rank or any(own != 1 and may_equal(size, 1) for own, size in pairs)


@body_replacement("ir.swish-by-hand", **guard())
def swish_by_hand(graph: Graph) -> Graph:
    """Puts a barrier into `x * Sigmoid(beta * x)` and `x / (1 + Exp(-beta * x))` if beta has axes.

    The runtime makes a Swish of them, which then does not compile.
    """
    changes = {}
    for node in graph.nodes_of(ops.Sigmoid, ops.Exp):
        (argument,), (y,) = node.inputs, node.outputs
        product = argument.producer
        if product and product.op is ops.Negative:
            product = product.inputs[0].producer
        if product and product.op is ops.Multiply and all(x.rank for x in product.inputs):
            results = [y, *(use.outputs[0] for use in graph.uses(y) if use and use.op is ops.Add)]
            partners = {x for z in results for use in graph.uses(z) if use for x in use.inputs}
            if not partners.isdisjoint(product.inputs):
                changes[y] = behind_barrier(node, argument)
    return graph.substitute(changes)
