"""Convolutions: plain, transposed and deformable."""

from typing import Literal

from moconv import ConversionError
from moconv.graph import Ints, Value
from moconv.lowerings.basics import cast
from moconv.lowerings.convolution import add_bias, convolution, transposed_convolution
from moconv.lowerings.deformable import deformable_convolution
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.ops.checks import check_dims, of_rank
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import Layout, window_of

extractor = Extractors()


def _filters(weight: Value, like: Value, *dims: int | None) -> Value:
    """The weight in the data's type. It must have the sizes that are given."""
    own = of_rank(weight, len(dims), "the weight")
    check_dims(
        weight, tuple(b if a is None else a for a, b in zip(dims, own, strict=True)), "weight"
    )
    return cast(weight, like.type)


def _biased(y: Value, bias: Value | None, no_bias: bool) -> Value:
    if bias is None and not no_bias:
        raise ConversionError("its input 'bias' is missing")
    return y if no_bias or bias is None else add_bias(y, cast(bias, y.type))


@extractor("Convolution", "Convolution_v1")
def convolution_(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Ints,
    num_filter: int,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_group: int = 1,
    no_bias: bool = False,
    layout: Layout = None,
) -> Value:
    x = channels_first(x, layout)
    weight = _filters(channels_first(weight, layout), x, num_filter, None, *kernel)
    y = convolution(x, weight, window_of(x, kernel, stride, dilate, pad), num_group)
    return in_layout(_biased(y, bias, no_bias), layout)


@extractor("Deconvolution")
def deconvolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    kernel: Ints,
    num_filter: int,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    adj: Ints = (),
    target_shape: Ints = (),
    num_group: int = 1,
    no_bias: bool = True,
    layout: Literal["NCW", "NCHW", "NCDHW"] | None = None,
) -> Value:
    """A target shape that is not all zeros overrides pad and adj."""
    target = target_shape if any(target_shape) else None
    if target and len(target) != len(kernel):
        raise ConversionError(f"target_shape {list(target)} does not fit the kernel")
    weight = _filters(weight, x, None, num_filter // max(num_group, 1), *kernel)
    window = window_of(x, kernel, stride, dilate, pad)
    extra = adj if adj and not target else (0,) * len(kernel)
    return _biased(
        transposed_convolution(x, weight, window, extra, num_group, target), bias, no_bias
    )


@extractor("_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution")
def deformable(
    x: Value,
    offset: Value,
    *rest: Value,
    kernel: Ints,
    num_filter: int,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_group: int = 1,
    num_deformable_group: int = 1,
    no_bias: bool = False,
    layout: Literal["NCHW"] | None = None,
    im2col_step: int = 64,
    node: SourceNode,
) -> Value:
    """The modulated one has a mask before its weight, and fades to zero at the image's edges."""
    is_modulated = "Modulated" in node.operator
    if len(kernel) != 2 or len(rest) != is_modulated + 1 + (not no_bias):
        raise ConversionError("it needs a 2-D kernel, a weight, and a bias unless no_bias is set")
    y = deformable_convolution(
        x, _filters(rest[is_modulated], x, num_filter, None, *kernel), offset,
        rest[0] if is_modulated else None, window_of(x, kernel, stride, dilate, pad),
        num_group, num_deformable_group, fades_at_edges=is_modulated,
    )  # fmt: skip
    return _biased(y, rest[-1], no_bias)
