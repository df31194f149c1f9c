"""Pooling."""

from collections.abc import Callable
from math import prod

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.lowerings import pooling
from moconv.lowerings.basics import flat_indices, sizes, transpose, vector
from moconv.lowerings.unpooling import unpool
from moconv.plugin import Extractors
from moconv_onnx.extractors.conventions import AutoPad, window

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
) -> tuple[Value, Value]:
    sliding = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    y, indices = pooling.max_pool(x, sliding, ceil_mode)
    if storage_order:  # the spatial axes are counted in column-major order
        order = [0, 1, *range(x.rank - 1, 1, -1)]
        cells = flat_indices(sizes(x, order))
        indices = ops.Gather(ops.Reshape(transpose(cells, order), [-1]), indices, 0)
    return y, indices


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


@extractor("LpPool", since=2)
def lp_pool(
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    sliding = window(x, kernel_shape, strides, dilations, pads, auto_pad)
    sliding = sliding.rounded_up() if ceil_mode else sliding
    return _norm(x, p, lambda x: pooling.average_pool(x, sliding, True) * prod(kernel_shape))


@extractor("GlobalLpPool", since=2)
def global_lp_pool(x: Value, *, p: int = 2) -> Value:
    return _norm(x, p, lambda x: ops.ReduceSum(x, range(2, x.rank), keep_dims=True))


def _norm(x: Value, p: int, total: Callable[[Value], Value]) -> Value:
    if p < 1:
        raise ConversionError(f"p must be at least 1, not {p}")
    return total(ops.Abs(x) ** p) ** (1 / p)


@extractor("MaxUnpool", since=9)
def max_unpool(
    x: Value,
    indices: Value,
    shape: Value | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    w = window(x, kernel_shape, strides, (), pads)
    if shape is None:
        margins = [k - a - b for k, a, b in zip(w.kernel, w.pads_begin, w.pads_end, strict=True)]
        shape = vector(sizes(x, [0, 1]), (sizes(x, range(2, x.rank)) - 1) * w.strides + margins)
    return unpool(x, indices, shape)
