"""Pooling over windows, over whole images, and into a given number of cells."""

from functools import reduce
from math import prod
from typing import Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.lowerings.basics import full, sizes, vector
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.lowerings.padding import Window
from moconv.lowerings.pooling import adaptive_average_pool, average_pool, max_pool
from moconv.ops.checks import of_rank
from moconv.plugin import Extractors
from moconv_mxnet.extractors.conventions import Layout, window_of

extractor = Extractors()


@extractor("Pooling")
def pooling(
    x: Value,
    *,
    kernel: Ints = (),
    stride: Ints = (),
    pad: Ints = (),
    pool_type: Literal["max", "avg", "sum", "lp"] = "max",
    pooling_convention: Literal["valid", "full", "same"] = "valid",
    global_pool: bool = False,
    count_include_pad: bool = True,
    p_value: Literal[1, 2, 3] | None = None,
    layout: Layout = None,
) -> Value:
    x = channels_first(x, layout)
    exponent = p_value if pool_type == "lp" else 1
    if exponent is None:
        raise ConversionError("the attribute 'p_value' is missing")
    x = reduce(ops.Multiply, [x] * exponent)
    if global_pool:
        op = {"max": ops.ReduceMax, "avg": ops.ReduceMean}.get(pool_type, ops.ReduceSum)
        y = op(x, list(range(2, x.rank)), keep_dims=True)
    else:
        is_same = pooling_convention == "same" and not any(pad)  # it comes with three zeros
        window = window_of(x, kernel, stride, (), () if is_same else pad)
        reach = _with_overhang(window, pooling_convention)
        if pool_type == "max":
            y = _maxima(x, reach)
        elif pool_type == "avg":
            y = _averages(x, window, reach, count_include_pad)
        else:
            y = _sums(x, reach)
    return in_layout(y if exponent == 1 else ops.Sign(y) * ops.Abs(y) ** (1 / exponent), layout)


def _with_overhang(window: Window, convention: str) -> Window:
    """`full` takes one more position where cells are left over, even one that holds no data."""
    if convention == "valid":
        return window
    overhangs = window.strides if convention == "full" else window.kernel
    ends = (pad + cells - 1 for pad, cells in zip(window.pads_end, overhangs, strict=True))
    return window._replace(pads_end=tuple(ends))


def _always_holds_data(window: Window) -> bool:
    return all(pad < cells for pad, cells in zip(window.pads_end, window.kernel, strict=True))


def _padded(x: Value, window: Window, fill: float) -> tuple[Value, Window]:
    zeros = (0,) * len(window.kernel)
    x = ops.Pad(x, [0, 0, *window.pads_begin], [0, 0, *window.pads_end], fill, pad_mode="constant")
    return x, window._replace(pads_begin=zeros, pads_end=zeros)


def _maxima(x: Value, window: Window) -> Value:
    if not _always_holds_data(window):
        x, window = _padded(x, window, float(np.finfo(np.float32).min))
    return max_pool(x, window)[0]


def _sums(x: Value, window: Window) -> Value:
    return average_pool(*_padded(x, window, 0), count_padding=True) * prod(window.kernel)


def _averages(x: Value, window: Window, reach: Window, count_padding: bool) -> Value:
    if _always_holds_data(reach) and reach in (window, window.rounded_up()):
        return average_pool(x, window, count_padding, ceil_mode=reach != window)
    counted, rest = full(vector(1, 1, sizes(x, range(2, x.rank))), 1, x.type), reach
    if count_padding:
        counted, rest = _padded(counted, window, 1)
        overhang = (a - b for a, b in zip(reach.pads_end, window.pads_end, strict=True))
        rest = rest._replace(pads_end=tuple(overhang))
    return _sums(x, reach) / ops.Maximum(_sums(counted, rest), 1)  # a window without data gives 0


@extractor("_contrib_AdaptiveAvgPooling2D")
def adaptive_average(x: Value, *, output_size: Ints = (1,)) -> Value:
    of_rank(x, 4, "the input")
    if len(output_size) > 2 or min(output_size) < 1:
        raise ConversionError(f"output_size {list(output_size)} must be 1 or 2 positive numbers")
    return adaptive_average_pool(x, (output_size[0], output_size[-1]))
