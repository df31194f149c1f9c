"""Normalization layers. The runtime takes statistics in float32, as `stash_type` 1 asks."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import arange, cast, size
from moconv.lowerings.normalization import (
    batch_norm,
    group_norm,
    layer_norm,
    local_response_norm,
    rms_norm,
    scale_and_shift,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()


def _trailing(x: Value, axis: int) -> list[int]:
    return list(range(normal_axis(axis, x.rank), x.rank))


@extractor("BatchNormalization")
def batch_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,  # for training alone
    spatial: bool = True,
    is_test: bool = False,
    training_mode: bool = False,
    node: SourceNode,
) -> Value:
    if training_mode or any(node.outputs[1:]) or (node.version < 7 and not is_test):
        raise ConversionError("it is in training mode", advice="Export the model for inference.")
    if spatial and x.rank > 1:
        return batch_norm(x, scale, bias, mean, variance, epsilon)
    y = (x - cast(mean, x.type)) / ops.Sqrt(cast(variance, x.type) + epsilon)
    return scale_and_shift(y, scale, bias)


@extractor("InstanceNormalization")
def instance_normalization(x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5) -> Value:
    y = layer_norm(x, _trailing(x, 2), epsilon)
    return scale_and_shift(y, scale, bias, axis=1)


@extractor("GroupNormalization", since=18)
def group_normalization_by_group(
    x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float = 1e-5
) -> Value:
    groups = arange(size(x, 1)) * num_groups / size(x, 1)
    scale, bias = ops.Gather(scale, groups, 0), ops.Gather(bias, groups, 0)
    return group_normalization(x, scale, bias, num_groups=num_groups, epsilon=epsilon)


@extractor("GroupNormalization", since=21)
def group_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
) -> Value:
    y = group_norm(x, num_groups, epsilon)
    return scale_and_shift(y, scale, bias, axis=1)


@extractor("LayerNormalization")  # onnxruntime's optimizer writes it before opset 17 too
def layer_normalization(
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
    node: SourceNode,
) -> list[Value]:
    axes = _trailing(x, axis)
    y = scale_and_shift(layer_norm(x, axes, epsilon), scale, bias)
    if not any(node.outputs[1:]):
        return [y]
    x = cast(x, types.f32)
    mean = ops.ReduceMean(x, axes, keep_dims=True)
    variance = ops.ReduceMean((x - mean) ** 2, axes, keep_dims=True)
    return [y, mean, 1 / ops.Sqrt(variance + epsilon)]


@extractor("RMSNormalization", since=23)
@extractor("SimplifiedLayerNormalization")  # onnxruntime's, though in the default domain
def rms_normalization(
    x: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: Literal[1] = 1
) -> Value:
    y = rms_norm(cast(x, types.f32), _trailing(x, axis), epsilon)
    return cast(y, scale.type) * scale


@extractor("LpNormalization")
def lp_normalization(x: Value, *, axis: int = -1, p: Literal[1, 2] = 2) -> Value:
    norm = (ops.ReduceL1 if p == 1 else ops.ReduceL2)(x, [axis], keep_dims=True)
    return x / ops.Select(ops.Equal(norm, 0), 1, norm)


@extractor("LRN")
def lrn(
    x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Value:
    return local_response_norm(x, size, alpha, beta, bias)
