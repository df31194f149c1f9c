"""Normalization by stored statistics, or by a row's own."""

from math import log

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Tensor, Value
from moconv.lowerings.basics import flatten
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import in_blocks, row, width

extractor = Extractors()

_LEAST_MEAN_SQUARE = 2.0**-66


@extractor("BatchNormComponent")
def batch_norm(
    x: Value,
    *,
    block_dim: int,
    epsilon: float,
    target_rms: float,
    count: float,
    stats_mean: Tensor,
    stats_var: Tensor,
) -> Value:
    if not count > 0:
        raise ConversionError(
            "it has no statistics, so Kaldi would make up random ones",
            advice="Take a trained model.",
        )
    if not stats_mean.shape == stats_var.shape == (block_dim,):
        raise ConversionError(f"its statistics are not those of <BlockDim> {block_dim}")
    scale = target_rms / np.sqrt(np.maximum(stats_var.read(), 0, dtype=np.float64) + epsilon)
    return x * row(scale, x, repeats=True) + row(-stats_mean.read() * scale, x, repeats=True)


@extractor("NormalizeComponent")
def normalize(
    x: Value, *, block_dim: int = 0, target_rms: float = 1.0, add_log_stddev: bool = False
) -> Value:
    if not 0 < target_rms < 1e19:
        raise ConversionError(f"its <TargetRms> is {target_rms}")
    y = x if block_dim in (0, width(x)) else in_blocks(x, block_dim)
    mean_square = ops.ReduceMean(y * y, [-1], keep_dims=True) * (1 / target_rms / target_rms)
    excess = ops.Sqrt(ops.Maximum(mean_square, _LEAST_MEAN_SQUARE))
    y /= excess
    if add_log_stddev:
        y = ops.Concat(y, ops.Log(excess) + log(target_rms), axis=-1)
    return y if y.rank == 2 else flatten(y)


@extractor("LengthNormComponent")
def length_norm(x: Value) -> Value:
    return x / ops.ReduceL2(x, [1], keep_dims=True)
