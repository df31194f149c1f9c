"""Operators that make a tensor: filled, counted or random."""

from math import prod
from typing import Any, Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Tensor, Value, constant, types
from moconv.lowerings.basics import arange, cast, full, scalar, shape_of, size, slice_axis, vector
from moconv.lowerings.random import normal, uniform
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_onnx.files.tensors import Sparse, Unreadable, element_type

extractor = Extractors()


@extractor("ConstantOfShape", since=9)
def constant_of_shape(shape: Value, *, value: Tensor | None = None) -> Value:
    return ops.Broadcast(scalar(constant(value or 0.0)), shape, mode="numpy")


@extractor("Range", since=11)
def range_(start: Value, limit: Value, delta: Value, *, stash_type: Literal[1] = 1) -> Value:
    type = types.f32 if start.type.is_float and start.type.bits < 32 else start.type
    limits = [cast(scalar(x), type) for x in (start, limit, delta)]
    return cast(ops.Range(*limits, output_type=type), start.type)


@extractor("EyeLike", since=9)
def eye_like(x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    if x.rank != 2:
        raise ConversionError("the input must be a matrix")
    ones = ops.Equal(arange(size(x, 1)), ops.Unsqueeze(arange(size(x, 0)), [1]) + k)
    return cast(ones, x.type if dtype is None else element_type(dtype))


@extractor("RandomUniform")
def random_uniform(
    *, shape: Ints, dtype: int = 1, low: float = 0, high: float = 1, seed: float | None = None,
    node: SourceNode,
) -> Value:  # fmt: skip
    return cast(
        uniform(constant(shape), seed, node.outputs) * (high - low) + low, element_type(dtype)
    )


@extractor("RandomUniformLike")
def random_uniform_like(
    x: Value, *, dtype: int = 0, low: float = 0, high: float = 1, seed: float | None = None,
    node: SourceNode,
) -> Value:  # fmt: skip
    y = uniform(shape_of(x), seed, node.outputs) * (high - low) + low
    return cast(y, element_type(dtype) if dtype else x.type)


@extractor("RandomNormal")
def random_normal(
    *, shape: Ints, dtype: int = 1, mean: float = 0, scale: float = 1, seed: float | None = None,
    node: SourceNode,
) -> Value:  # fmt: skip
    return cast(normal(constant(shape), seed, node.outputs) * scale + mean, element_type(dtype))


@extractor("RandomNormalLike")
def random_normal_like(
    x: Value, *, dtype: int = 0, mean: float = 0, scale: float = 1, seed: float | None = None,
    node: SourceNode,
) -> Value:  # fmt: skip
    y = normal(shape_of(x), seed, node.outputs) * scale + mean
    return cast(y, element_type(dtype) if dtype else x.type)


@extractor("Multinomial", since=7)
def multinomial(
    x: Value, *, dtype: int = 6, sample_size: int = 1, seed: float | None = None, node: SourceNode
) -> Value:
    """x holds logits. A draw's class is the number of running sums that lie below it."""
    sums = slice_axis(ops.CumSum(ops.Softmax(cast(x, types.f32), axis=1), 1), 1, 0, -1)
    draws = uniform(vector(size(x, 0), sample_size, 1), seed, node.outputs)
    is_past = draws >= ops.Unsqueeze(sums, [1])
    return ops.ReduceSum(cast(is_past, element_type(dtype)), [2])


@extractor("Constant")
def constant_(*, value: Any = None, sparse_value: Sparse | None = None) -> Value:
    """The reader has taken the plain ones. A sparse one stays so until the runtime compiles it."""
    if isinstance(value, Unreadable):
        raise value.error
    if sparse_value is None or isinstance(sparse_value.values, Unreadable):
        raise ConversionError("it holds no tensor of a supported type")
    shape, indices = sparse_value.shape, sparse_value.indices.read()
    if indices.ndim == 2 and indices.shape[1] == len(shape):
        is_inside = bool(np.all((indices >= 0) & (indices < shape)))
        indices = indices @ [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    else:
        is_inside = indices.ndim == 1 and bool(np.all((indices >= 0) & (indices < prod(shape))))
    if not is_inside or indices.shape != sparse_value.values.shape:
        raise ConversionError(
            "its indices do not fit its shape and values", advice="Export it again."
        )
    zeros = full([prod(shape)], 0, sparse_value.values.type)
    if indices.size:
        zeros = ops.ScatterNDUpdate(zeros, indices[:, None], constant(sparse_value.values))
    return ops.Reshape(zeros, shape)
