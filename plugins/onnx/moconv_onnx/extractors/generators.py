"""Operators that make a tensor: filled, counted or random."""

from moconv import ConversionError, ops
from moconv.graph import Ints, Tensor, Value, constant
from moconv.lowerings.basics import arange, cast, scalar, shape_of, size
from moconv.lowerings.random import normal, uniform
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_onnx.tensors import element_type

extractor = Extractors()


@extractor("ConstantOfShape", since=9)
def constant_of_shape(shape: Value, *, value: Tensor | None = None) -> Value:
    return ops.Broadcast(scalar(constant(value or 0.0)), shape, mode="numpy")


@extractor("Range", since=11)
def range_(start: Value, limit: Value, delta: Value) -> Value:
    return ops.Range(scalar(start), scalar(limit), scalar(delta), output_type=start.type)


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
