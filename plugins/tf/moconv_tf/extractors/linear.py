"""Products of matrices."""

from moconv import ops
from moconv.graph import ElementType, Value
from moconv.lowerings.basics import cast
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("MatMul")
def matmul(a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    return ops.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@extractor("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(
    a: Value, b: Value, *, adj_x: bool = False, adj_y: bool = False, Tout: ElementType | None = None
) -> Value:
    return matmul(
        cast(a, Tout or a.type), cast(b, Tout or b.type), transpose_a=adj_x, transpose_b=adj_y
    )


@extractor("Einsum", "XlaEinsum")
def einsum(first: Value, *others: Value, equation: str) -> Value:
    return ops.Einsum(first, *others, equation=equation)
