"""Normalization layers."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import cast, full, shape_of
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.lowerings.normalization import layer_norm, scale_and_shift
from moconv.plugin import Extractors
from moconv_tf.extractors.conventions import Format

extractor = Extractors()


@extractor("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def batch_norm(
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-4,
    data_format: Format = "NHWC",
    is_training: bool = True,
    exponential_avg_factor: float = 1.0,  # it moves only the statistics that are given out
) -> Value:
    """In training, which layer and instance norms borrow, the statistics are the batch's own."""
    axis = 1 if data_format[1] == "C" else x.rank - 1
    y = cast(x, scale.type)
    if is_training:
        others = [other for other in range(x.rank) if other != axis]
        return cast(scale_and_shift(layer_norm(y, others, epsilon), scale, offset, axis), x.type)
    factor = scale / ops.Sqrt(variance + epsilon)
    return cast(scale_and_shift(y, factor, offset - mean * factor, axis), x.type)


@extractor("BatchNormWithGlobalNormalization")
def early_batch_norm(
    x: Value,
    mean: Value,
    variance: Value,
    offset: Value,
    scale: Value,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Value:
    scale = scale if scale_after_normalization else full(shape_of(scale), 1, scale.type)
    return batch_norm(x, scale, offset, mean, variance, epsilon=variance_epsilon, is_training=False)


@extractor("LRN")
def lrn(
    x: Value, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Value:
    """OpenVINO divides alpha by the window's size, and TensorFlow does not."""
    count = 2 * depth_radius + 1
    y = ops.LRN(
        channels_first(x, "NHWC"), [1], alpha=alpha * count, beta=beta, bias=bias, size=count
    )
    return in_layout(y, "NHWC")
