"""Products of matrices and tensors whose shapes the runtime mistakes."""

from string import ascii_letters

from moconv import ops
from moconv.builtin.ir.passes.neighbours import is_constant
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Node, Value
from moconv.lowerings.basics import move_axis, scalar
from moconv.plugin import op_replacement


@op_replacement("ir.vector-products", ops.MatMul, **expansion(after=["ir.exact-integers"]))
def vector_products(node: Node) -> Value | None:
    """In a product with weights, a vector becomes a matrix of one column.

    The runtime takes a scale that follows into the wrong axis of the weights. Also, only a matrix
    times weights runs as a FullyConnected, which is faster.
    """
    a, b = node.inputs
    vectors = [axis for axis, x in ((-2, a), (-1, b)) if x.rank == 1]
    if not vectors or not (is_constant(a) or is_constant(b) or b.rank == 1):
        return None
    flags = {
        "transpose_a": a.rank == 1 or node.attributes["transpose_a"],
        "transpose_b": b.rank > 1 and node.attributes["transpose_b"],
    }
    columns = [ops.Unsqueeze(x, [1]) if x.rank == 1 else x for x in (a, b)]  # a row it would undo
    return ops.Squeeze(ops.MatMul(*columns, **flags), vectors)


@op_replacement("ir.single-weights", ops.MatMul, **expansion(after=["ir.vector-products"]))
def single_weights(node: Node) -> Value | None:
    """`x @ [[w]]` becomes `x * w`.

    On one thread, a chain of linear layers with such weights does not compile.
    """
    x, weights = node.inputs
    if weights.shape != (1, 1) or not is_constant(weights):
        return None
    return (move_axis(x, -1, -2) if node.attributes["transpose_a"] else x) * scalar(weights)


@op_replacement("ir.batched-weights", ops.MatMul, **expansion(after=["ir.vector-products"]))
def batched_weights(node: Node) -> Value | None:
    """A matrix that is multiplied by a batch of weights is first repeated for each of them.

    They run as one FullyConnected, which at dynamic shapes cannot broadcast.
    """
    x, weights = node.inputs
    if weights.rank != 3 or x.rank > 3 or not is_constant(weights):
        return None
    if not isinstance(count := weights.dims[0], int) or count == 1 or x.dims[:-2] == (count,):
        return None
    return ops.MatMul(ops.Broadcast(x, [count, 1, 1]), weights, **node.attributes)


@op_replacement("ir.einsums", ops.Einsum, **expansion())
def einsums(node: Node) -> Value | None:
    """An Einsum gets a letter for each axis of `...`, and a trace becomes the sum of a diagonal.

    An outer product puts its axes into the middle of `...`, and a trace does not compile.
    """
    terms, result = _in_letters(node)
    traced = sorted({x for term in terms for x in term if term.count(x) > 1} - set(result))
    if not traced and "..." not in node.attributes["equation"]:
        return None
    y = ops.Einsum(*node.inputs, equation=f"{','.join(terms)}->{result}{''.join(traced)}")
    return ops.ReduceSum(y, range(-len(traced), 0)) if traced else y


def _in_letters(einsum: Node) -> tuple[list[str], str]:
    """The labels of each operand's axes, and those of the result's."""
    equation = einsum.attributes["equation"]
    operands, arrow, result = equation.partition("->")
    if not arrow:
        result = "..." + "".join(sorted(x for x in ascii_letters if operands.count(x) == 1))
    spare = "".join(x for x in ascii_letters if x not in equation)

    def spelled(term: str, x: Value) -> str:
        count = x.rank - len(term.replace("...", ""))
        return term.replace("...", spare[len(spare) - count :])

    terms = list(map(spelled, operands.split(","), einsum.inputs))
    return terms, spelled(result, einsum.outputs[0])
