"""Normalization layers."""

from typing import Literal

from moconv import ops
from moconv.graph import Value
from moconv.lowerings import normalization
from moconv.lowerings.basics import per_channel
from moconv.lowerings.normalization import local_response_norm
from moconv.lowerings.padding import Window
from moconv.lowerings.pooling import average_pool
from moconv.ops.checks import of_rank
from moconv.plugin import Extractors
from moconv_caffe.extractors.conventions import Blobs, weights

extractor = Extractors()


@extractor("BatchNorm")
def batch_norm(
    x: Value, *, blobs: Blobs = (), eps: float = 1e-5, use_global_stats: bool = True
) -> Value:
    """The stored statistics are sums, and the third blob is their weight."""
    if not use_global_stats:
        return ops.MVN(x, [0, *range(2, x.rank)], eps=eps)
    mean, variance, total = weights(blobs, [-1], [-1], [])
    share = ops.Select(ops.Equal(total, 0), 0, 1 / total)
    return normalization.batch_norm(x, None, None, mean * share, variance * share, eps)


@extractor("LRN")
def lrn(
    x: Value,
    *,
    alpha: float = 1,
    beta: float = 0.75,
    k: float = 1,
    local_size: int = 5,
    norm_region: Literal["ACROSS_CHANNELS", "WITHIN_CHANNEL"] = "ACROSS_CHANNELS",
) -> Value:
    """Within a channel, Caffe does not use k."""
    of_rank(x, 4, "the input")
    if norm_region == "ACROSS_CHANNELS" or local_size % 2 == 0:
        return local_response_norm(x, local_size, float(alpha), float(beta), float(k))
    pads = (local_size // 2,) * 2
    window = Window((local_size,) * 2, (1, 1), (1, 1), pads, pads).checked()
    return x * (1 + alpha * average_pool(x * x, window, count_padding=True)) ** -beta


@extractor("MVN")
def mvn(
    x: Value, *, across_channels: bool = False, eps: float = 1e-9, normalize_variance: bool = True
) -> Value:
    axes = range(1 if across_channels else 2, x.rank)
    y = x - ops.ReduceMean(x, axes, keep_dims=True)
    return (
        y / (ops.Sqrt(ops.ReduceMean(y * y, axes, keep_dims=True)) + eps)
        if normalize_variance
        else y
    )


@extractor("Normalize")
def normalize(
    x: Value,
    *,
    blobs: Blobs = (),
    across_spatial: bool = True,
    channel_shared: bool = True,
    eps: float = 1e-10,
) -> Value:
    (scale,) = weights(blobs, [1 if channel_shared else -1])
    y = normalization.l2_norm(x, range(1, x.rank if across_spatial else 2), eps)
    return y * per_channel(scale, x.rank)
