"""A MatMul transposes its operands for free."""

from moconv import ops
from moconv.builtin.passes.transposes import order_of
from moconv.graph import Node, Value
from moconv.plugin import Pattern, op_replacement, pattern_replacement

_FLAGS = ("transpose_a", "transpose_b")


def _swaps_last_axes(node: Node | None) -> bool:
    if node is None or node.op is not ops.Transpose:
        return False
    rank = len(order := order_of(node))
    return order == (*range(rank - 2), rank - 1, rank - 2)


@op_replacement(
    "fold-transposed-operands",
    ops.MatMul,
    run_after=["lowered"],
    run_before=["fold-transposed-products"],
)
def transposed_operands(node: Node) -> Value | None:
    """`MatMul(Transpose(a), b)` becomes `MatMul(a, b, transpose_a=True)`, and likewise for b."""
    operands, flags = list(node.inputs), dict(node.attributes)
    for at, x in enumerate(node.inputs):
        if x.producer and _swaps_last_axes(x.producer):
            operands[at], flags[_FLAGS[at]] = x.producer.inputs[0], not flags[_FLAGS[at]]
    return None if flags == node.attributes else ops.MatMul(*operands, **flags)


@pattern_replacement(
    "fold-transposed-products",
    Pattern(ops.Transpose, Pattern(ops.MatMul, "a", "b", name="product"), "order"),
    run_after=["lowered"],
    run_before=["optimized"],
)
def transposed_products(
    node: Node, a: Value, b: Value, product: Value, order: Value
) -> Value | None:
    """`Transpose(MatMul(a, b))` becomes the product of b and a, both transposed.

    Weights stay second, since only there does the runtime make a FullyConnected of them.
    """
    if not _swaps_last_axes(node) or b.tensor or min(a.rank, b.rank) < 2:
        return None
    assert product.producer is not None
    of_a, of_b = (product.producer.attributes[flag] for flag in _FLAGS)
    return ops.MatMul(b, a, transpose_a=not of_b, transpose_b=not of_a)
