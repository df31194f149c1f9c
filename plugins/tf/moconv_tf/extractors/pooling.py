"""Pooling."""

from moconv import ops
from moconv.graph import ElementType, Ints, Value, types
from moconv.lowerings import pooling
from moconv.lowerings.basics import cast, flat_indices, shape_of, sizes
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.plugin import Extractors
from moconv_tf.extractors.conventions import Format, Padding, spatial, window

extractor = Extractors()


@extractor("MaxPool", "MaxPool3D")
def max_pool(
    x: Value,
    *,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    data_format: Format = "NHWC",
    explicit_paddings: Ints = (),
) -> Value:
    kernel = spatial(ksize, data_format, "windows")
    sliding = window(kernel, data_format, padding, strides, pads=explicit_paddings)
    return in_layout(pooling.max_pool(channels_first(x, data_format), sliding)[0], data_format)


@extractor("MaxPoolV2")
def max_pool_by_inputs(
    x: Value, ksize: Value, strides: Value, *, padding: Padding, data_format: Format = "NHWC"
) -> Value:
    return max_pool(
        x, ksize=ksize.ints("ksize"), strides=strides.ints("strides"), padding=padding,
        data_format=data_format,
    )  # fmt: skip


@extractor("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Value,
    *,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    include_batch_in_index: bool = False,
    Targmax: ElementType = types.i64,
) -> tuple[Value, Value]:
    """The indices count in x's own order of axes."""
    sliding = window(spatial(ksize, "NHWC", "windows"), "NHWC", padding, strides)
    y, places = pooling.max_pool(channels_first(x, "NHWC"), sliding)
    counted = sizes(x, range(0 if include_batch_in_index else 1, 4))
    numbers = ops.Broadcast(flat_indices(counted), shape_of(x))
    indices = ops.Gather(ops.Reshape(channels_first(numbers, "NHWC"), [-1]), places, 0)
    return in_layout(y, "NHWC"), in_layout(cast(indices, Targmax), "NHWC")


@extractor("AvgPool", "AvgPool3D")
def average_pool(
    x: Value, *, ksize: Ints, strides: Ints, padding: Padding, data_format: Format = "NHWC"
) -> Value:
    sliding = window(spatial(ksize, data_format, "windows"), data_format, padding, strides)
    y = pooling.average_pool(channels_first(x, data_format), sliding, count_padding=False)
    return in_layout(y, data_format)
