"""Layers that combine tensors, or the elements of one."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.graph.dims import normal_axis, static
from moconv.lowerings.basics import along, cast, flatten, flip, size, stack, unsqueeze
from moconv.plugin import Extractors, listed
from moconv_caffe.extractors.conventions import Blobs, SomeFloats, weights

extractor = Extractors()


@extractor("Eltwise")
def eltwise(
    first: Value,
    *others: Value,
    coeff: SomeFloats = (),
    operation: Literal["SUM", "PROD", "MAX"] = "SUM",
    stable_prod_grad: bool = True,
) -> Value:
    terms, factors = [first, *others], listed(coeff)
    if factors and (operation != "SUM" or len(factors) != len(terms)):
        raise ConversionError("only a SUM takes coefficients, and then one for each bottom")
    if factors:
        terms = [x if k == 1 else x * k for x, k in zip(terms, factors, strict=True)]
    return reduce({"SUM": ops.Add, "PROD": ops.Multiply, "MAX": ops.Maximum}[operation], terms)


def _aligned(operand: Value, x: Value, axis: int) -> Value:
    axis = normal_axis(axis, x.rank) if operand.rank else 0
    return unsqueeze(along(operand, axis, x.rank), range(axis)) if operand.rank else operand


def _blob_shape(x: Value, blobs: Blobs, axis: int, num_axes: int) -> Sequence[int]:
    first = normal_axis(axis, x.rank) if num_axes else 0
    dims = x.dims[first : None if num_axes == -1 else first + num_axes]
    if (shape := static(dims)) is not None:
        return shape
    return blobs[0].shape[-len(dims) :] if blobs else ()


@extractor("Scale")
def scale(
    x: Value,
    factor: Value | None = None,
    *,
    blobs: Blobs = (),
    axis: int = 1,
    bias_term: bool = False,
    num_axes: int = 1,
) -> Value:
    shape = _blob_shape(x, blobs, axis, num_axes if factor is None else factor.rank)
    count = sum([factor is None, bias_term])
    stored = weights(blobs, *[shape] * count)
    y = x * _aligned(stored[0] if factor is None else factor, x, axis)
    return y + _aligned(stored[-1], x, axis) if bias_term else y


@extractor("Bias")
def bias(
    x: Value, shift: Value | None = None, *, blobs: Blobs = (), axis: int = 1, num_axes: int = 1
) -> Value:
    if shift is None:
        (shift,) = weights(blobs, _blob_shape(x, blobs, axis, num_axes))
    return x + _aligned(shift, x, axis)


@extractor("InnerProduct")
def inner_product(
    x: Value,
    *,
    num_output: int,
    blobs: Blobs = (),
    axis: int = 1,
    bias_term: bool = True,
    transpose: bool = False,
) -> Value:
    shape = (-1, num_output) if transpose else (num_output, -1)
    matrix, *shift = weights(blobs, shape, *[[num_output]] * bias_term)
    if (axis := normal_axis(axis, x.rank)) != x.rank - 1:
        x = ops.Reshape(x, [*[0] * axis, -1], special_zero=True)
    return sum(shift, ops.MatMul(x, matrix, transpose_b=not transpose))


@extractor("Embed")
def embed(
    x: Value, *, input_dim: int, num_output: int, blobs: Blobs = (), bias_term: bool = True
) -> Value:
    table, *shift = weights(blobs, (input_dim, num_output), *[[num_output]] * bias_term)
    return sum(shift, ops.Gather(table, cast(x, types.i32), 0))


@extractor("Softmax")
def softmax(x: Value, *, axis: int = 1) -> Value:
    return ops.Softmax(x, axis=axis)


@extractor("Reduction")
def reduction(
    x: Value,
    *,
    axis: int = 0,
    coeff: float = 1,
    operation: Literal["SUM", "ASUM", "SUMSQ", "MEAN"] = "SUM",
) -> Value:
    reduce = {"ASUM": ops.ReduceL1, "MEAN": ops.ReduceMean}.get(operation, ops.ReduceSum)
    return (
        reduce(x * x if operation == "SUMSQ" else x, range(normal_axis(axis, x.rank), x.rank))
        * coeff
    )


@extractor("ArgMax")
def argmax(
    x: Value, *, axis: int | None = None, out_max_val: bool = False, top_k: int = 1
) -> Value:
    """Of equal values, the later one comes first."""
    rows, at = (flatten(x), 1) if axis is None else (x, axis)
    values, places = ops.TopK(flip(rows, at), top_k, axis=at, mode="max")
    indices = cast(size(rows, at) - 1 - places, x.type)
    if axis is not None:
        return values if out_max_val else indices
    both = stack([indices, values] if out_max_val else [indices], 1)
    return unsqueeze(both, range(3, x.rank))


@extractor("Axpy")
def axpy(a: Value, x: Value, y: Value) -> Value:
    """SENet's. There is an `a` for each channel of each image."""
    return along(a, 0, x.rank) * x + y
