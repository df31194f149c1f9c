"""Normalization layers, before their learned scale and bias."""

from collections.abc import Sequence

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value
from moconv.lowerings.basics import shape_of


def layer_norm(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """Zero mean and unit variance over the axes."""
    return ops.MVN(x, list(axes), eps=epsilon)


def group_norm(x: Value, groups: int, epsilon: float) -> Value:
    channels = x.dims[1] if x.rank > 1 else 0
    if groups < 1 or channels == 0 or (isinstance(channels, int) and channels % groups):
        raise ConversionError(f"the channels of {x.describe()} do not divide into {groups} groups")
    grouped = ops.Reshape(x, [0, groups, -1], special_zero=True)
    return ops.Reshape(layer_norm(grouped, [2], epsilon), shape_of(x))


def rms_norm(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    return x * (1 / ops.Sqrt(ops.ReduceMean(x**2, list(axes), keep_dims=True) + epsilon))


def local_response_norm(x: Value, size: int, alpha: float, beta: float, bias: float) -> Value:
    """x / (bias + alpha * the mean square over `size` neighbouring channels) ** beta."""
    if size < 1 or size % 2 == 0:
        raise ConversionError(f"a size of {size} is not supported: it must be odd")
    return ops.LRN(x, [1], alpha=alpha, beta=beta, bias=bias, size=size)
