"""Matrix products, and the attention that is built on interleaved projections."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.graph.dims import normal_axis
from moconv.lowerings import basics
from moconv.lowerings.basics import cast, move_axis, size, sizes, transpose, vector
from moconv.ops.checks import check_dims, of_rank
from moconv.plugin import Extractors
from moconv_mxnet.extractors.conventions import at_least_vector

extractor = Extractors()


@extractor("FullyConnected")
def fully_connected(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Value:
    if flatten and x.rank != 2:
        x = basics.flatten(x)
    check_dims(weight, (num_hidden, x.dims[normal_axis(-1, x.rank)]), "weight")
    y = ops.MatMul(x, cast(weight, x.type), transpose_b=True)
    if no_bias:
        return y
    if bias is None:
        raise ConversionError("its input 'bias' is missing")
    return y + ops.Reshape(cast(bias, x.type), [num_hidden])


@extractor("dot")
def dot(a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """Contracts the last axis of a with the first of b."""
    a, b = at_least_vector(a), at_least_vector(b)
    a, b = move_axis(a, 0, -1) if transpose_a else a, move_axis(b, -1, 0) if transpose_b else b
    if b.rank <= 2:
        return at_least_vector(a @ b)
    y = a @ basics.flatten(b)
    return ops.Reshape(y, vector(sizes(a, range(a.rank - 1)), sizes(b, range(1, b.rank))))


@extractor("_np_dot")
def numpy_dot(a: Value, b: Value) -> Value:
    if not a.rank or not b.rank:
        return a * b
    return a @ b if b.rank <= 2 else dot(a, move_axis(b, -2, 0))


@extractor("batch_dot", "_linalg_gemm2", "_npi_matmul")
def batch_dot(
    a: Value,
    b: Value,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float = 1,
    axis: Literal[-2] = -2,
) -> Value:
    y = ops.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return y if alpha == 1 else y * alpha


def _heads(x: Value, heads: int, count: int, which: int) -> Value:
    """One of `count` interleaved projections [time, batch, ...] as [batch * heads, time, size]."""
    of_rank(x, 3, "the projections")
    if heads < 1:
        raise ConversionError(f"{heads} is not a number of heads")
    split = ops.Reshape(x, vector(size(x, 0), -1, count, size(x, 2) / (heads * count)))
    return transpose(ops.Gather(split, which, 2), [1, 0, 2])


def _scores(queries: Value, keys: Value) -> Value:
    scaled = queries / ops.Sqrt(cast(size(queries, 2), queries.type))
    return ops.MatMul(scaled, keys, transpose_b=True)


def _attended(weights: Value, values: Value, heads: int) -> Value:
    y = transpose(weights @ values, [1, 0, 2])
    return ops.Reshape(y, vector(size(y, 0), -1, size(y, 2) * heads))


@extractor("_contrib_interleaved_matmul_selfatt_qk")
def self_scores(x: Value, *, heads: int) -> Value:
    return _scores(_heads(x, heads, 3, 0), _heads(x, heads, 3, 1))


@extractor("_contrib_interleaved_matmul_selfatt_valatt")
def self_attended(x: Value, weights: Value, *, heads: int) -> Value:
    return _attended(weights, _heads(x, heads, 3, 2), heads)


@extractor("_contrib_interleaved_matmul_encdec_qk")
def cross_scores(queries: Value, keys_values: Value, *, heads: int) -> Value:
    return _scores(_heads(queries, heads, 1, 0), _heads(keys_values, heads, 2, 0))


@extractor("_contrib_interleaved_matmul_encdec_valatt")
def cross_attended(keys_values: Value, weights: Value, *, heads: int) -> Value:
    return _attended(weights, _heads(keys_values, heads, 2, 1), heads)
