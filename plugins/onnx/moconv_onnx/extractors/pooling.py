"""Pooling."""

from moconv import ops
from moconv.graph import Ints, Value
from moconv.lowerings import pooling
from moconv.plugin import Extractors
from moconv_onnx.extractors.windows import AutoPad, window

extractor = Extractors()


@extractor("MaxPool")
def max_pool(
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: bool = False,
    strides: Ints = (),
) -> tuple[Value, Value | None]:
    sliding = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    y, indices = pooling.max_pool(x, sliding, ceil_mode)
    return y, None if storage_order else indices


@extractor("AveragePool")
def average_pool(
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    sliding = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    return pooling.average_pool(x, sliding, count_include_pad, ceil_mode)


@extractor("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    return ops.ReduceMean(x, range(2, x.rank), keep_dims=True)


@extractor("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return ops.ReduceMax(x, range(2, x.rank), keep_dims=True)
