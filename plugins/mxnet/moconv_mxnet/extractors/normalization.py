"""Normalization layers."""

from typing import Any, Literal

from moconv import ops
from moconv.graph import Value
from moconv.graph.dims import normal_axis
from moconv.lowerings import normalization
from moconv.lowerings.basics import move_axis, shape_of
from moconv.lowerings.normalization import local_response_norm
from moconv.ops.checks import check_dims
from moconv.plugin import Extractors

extractor = Extractors()


def _scaled(y: Value, gamma: Value, beta: Value, axis: int) -> Value:
    for name, value in (("gamma", gamma), ("beta", beta)):
        check_dims(value, (y.dims[normal_axis(axis, y.rank)],), name)
    return normalization.scale_and_shift(y, gamma, beta, axis)


@extractor("BatchNorm", "BatchNorm_v1", "CuDNNBatchNorm", "_contrib_SyncBatchNorm")
def batch_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    mean: Value,
    variance: Value,
    *,
    eps: float = 1e-3,
    fix_gamma: bool = True,
    axis: int = 1,
    use_global_stats: bool = False,
    output_mean_var: bool = False,
    ndev: int = 1,
    key: Any = None,
) -> Value:
    """Inference always uses the stored statistics, on one device."""
    x = move_axis(x, normal_axis(axis, x.rank), 1)
    y = normalization.batch_norm(x, None if fix_gamma else gamma, beta, mean, variance, eps)
    return move_axis(y, 1, axis)


@extractor("LayerNorm")
def layer_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> Value:
    return _scaled(normalization.layer_norm(x, [axis], eps), gamma, beta, axis)


@extractor("InstanceNorm")
def instance_norm(x: Value, gamma: Value, beta: Value, *, eps: float = 1e-3) -> Value:
    return _scaled(normalization.layer_norm(x, range(2, x.rank), eps), gamma, beta, 1)


@extractor("GroupNorm")
def group_norm(
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    num_groups: int = 1,
    eps: float = 1e-5,
    output_mean_var: bool = False,
) -> Value:
    """Gamma and beta have one value for each group."""
    y = ops.Reshape(
        normalization.group_norm(x, num_groups, eps), [0, num_groups, -1], special_zero=True
    )
    return ops.Reshape(_scaled(y, gamma, beta, 1), shape_of(x))


@extractor("L2Normalization")
def l2_normalization(
    x: Value, *, eps: float = 1e-10, mode: Literal["instance", "channel", "spatial"] = "instance"
) -> Value:
    axes = {"instance": range(1, x.rank), "channel": range(1, 2), "spatial": range(2, x.rank)}
    return normalization.l2_norm(x, axes[mode], eps)


@extractor("LRN")
def lrn(
    x: Value, *, nsize: int, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2
) -> Value:
    return local_response_norm(x, nsize, alpha, beta, knorm)
