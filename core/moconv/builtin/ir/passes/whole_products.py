"""Products of integers that are taken in floats, and that bfloat16 would round."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Graph, Value, types
from moconv.graph.builder import build
from moconv.lowerings.basics import cast
from moconv.plugin import body_replacement


@body_replacement("ir.whole-products", **expansion(after=["ir.exact-integers"]))
def whole_products(graph: Graph) -> Graph:
    """A convolution or matrix product of integers that is cast back to integers takes them as such.

    On floats, the runtime would round its result to bfloat16.
    """
    changes = {}
    for node in graph.nodes_of(ops.Convert):
        (y,), product = node.outputs, node.inputs[0].producer
        if not (y.type.is_integer and product and product.op in (ops.MatMul, *ops.CONVOLUTIONS)):
            continue
        is_real = node.inputs[0].type.is_float
        if is_real and all(map(_is_whole, product.inputs)) and not _only_becomes_real(y, graph):
            operands = [cast(x, types.i32) for x in product.inputs]
            changes[y] = cast(build(product.op, operands, product.attributes)[0], y.type)
    return graph.substitute(changes)


def _is_whole(x: Value) -> bool:
    """Whether it is made of integers, such as quantized ones without their zero point."""
    if (node := x.producer) is None:
        return False
    if node.op is ops.Convert:
        return node.inputs[0].type.is_integer
    if node.op is ops.Subtract:
        return all(map(_is_whole, node.inputs))
    return (node.op.reshapes or node.op.permutes) and _is_whole(node.inputs[0])


def _only_becomes_real(y: Value, graph: Graph) -> bool:
    """As after an integer bias. Then rounding does no more harm than elsewhere, and is faster."""
    for use in graph.uses(y):
        if use is None or use.op not in (ops.Add, ops.Convert):
            return False
        if not use.outputs[0].type.is_float and not _only_becomes_real(use.outputs[0], graph):
            return False
    return True
