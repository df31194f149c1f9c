"""Products of matrices."""

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.matrices import determinant
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("MatMul")
def matmul(a: Value, b: Value) -> Value:
    return a @ b


@extractor("Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    broadcast: bool = True,  # before opset 7, without it, c had to have the full shape already
) -> Value:
    if not a.type.is_float and (alpha % 1 or beta % 1):
        raise ConversionError("a fractional alpha or beta is not supported for integers")
    y = ops.MatMul(a, b, transpose_a=transA, transpose_b=transB)
    y = y if alpha == 1 else y * alpha
    if c is None or beta == 0:
        return y
    return y + (c if beta == 1 else c * beta)


@extractor("Einsum", since=12)
def einsum(first: Value, *others: Value, equation: str) -> Value:
    return ops.Einsum(first, *others, equation=equation)


@extractor("Det", since=11)
def det(x: Value) -> Value:
    return determinant(x)
