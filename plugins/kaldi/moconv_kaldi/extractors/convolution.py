"""Convolutions and pooling within a row, as the plugin's own ops."""

from math import gcd
from typing import Literal

import numpy as np

from moconv import ConversionError
from moconv.graph import Array, Ints, Tensor, Value
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_kaldi.components.widths import blocks, places
from moconv_kaldi.extractors.conventions import row, width
from moconv_kaldi.extractors.descriptors import sized
from moconv_kaldi.own_ops import Convolution, Image, Pooling, ToMaps, ToRows

extractor = Extractors()


def _filters(weights: Tensor, *sizes: int) -> Array:
    """A matrix whose columns run over these axes."""
    if weights.shape[1] != np.prod(sizes):
        raise ConversionError(
            f"a filter has {weights.shape[1]} weights, but its sizes {list(sizes)} make "
            f"{np.prod(sizes)}"
        )
    return weights.read().reshape(-1, *sizes)


def _convolved(x: Value, weights: Array, image: Image, **window: Ints) -> Value:
    return ToRows(Convolution(ToMaps(x, image=image), weights, **window))


def _pooled(x: Value, image: Image, **window: Ints | str) -> Value:
    return ToRows(Pooling(ToMaps(x, image=image), **window))


def _biased(y: Value, bias: Tensor, weights: Tensor) -> Value:
    if bias.shape != weights.shape[:1]:
        raise ConversionError(f"it has {weights.shape[0]} filters, but {bias.shape[0]} biases")
    return y + row(bias, y, repeats=True)


@extractor("Convolutional1dComponent")
def patch_convolution(
    x: Value,
    *,
    patch_dim: int,
    patch_step: int,
    patch_stride: int,
    filter_params: Tensor,
    bias_params: Tensor,
    appended_conv: bool = False,
) -> Value:
    """Along the `patch_stride` features of a frame. The spliced frames are the channels."""
    frames = width(x) // patch_stride
    image = (
        Image((1, patch_stride, frames)) if appended_conv else Image((frames, 1, patch_stride), 0)
    )
    y = _convolved(
        x,
        _filters(filter_params, frames, 1, patch_dim),
        image,
        places=(1, 1 + (patch_stride - patch_dim) // patch_step),
        strides=(1, patch_step),
    )
    return _biased(y, bias_params, filter_params)


@extractor("ConvolutionalComponent")
def nnet1_convolution(
    x: Value, *, patch_dim: int, patch_step: int, patch_stride: int, filters: Tensor, bias: Tensor
) -> Value:
    return patch_convolution(
        x, patch_dim=patch_dim, patch_step=patch_step, patch_stride=patch_stride,
        filter_params=filters, bias_params=bias,
    )  # fmt: skip


@extractor("ConvolutionComponent")
def xy_convolution(
    x: Value,
    *,
    input_x_dim: int,
    input_y_dim: int,
    input_z_dim: int,
    filt_x_dim: int,
    filt_y_dim: int,
    filt_x_step: int,
    filt_y_step: int,
    input_vectorization: Literal[0, 1],
    filter_params: Tensor,
    bias_params: Tensor,
) -> Value:
    image = Image((input_x_dim, input_y_dim, input_z_dim))
    if input_vectorization == 0:
        image = Image((input_x_dim, input_z_dim, input_y_dim), 1)
    weights = _filters(filter_params, filt_x_dim, filt_y_dim, input_z_dim).transpose(0, 3, 1, 2)
    counts = (
        1 + (input_x_dim - filt_x_dim) // filt_x_step,
        1 + (input_y_dim - filt_y_dim) // filt_y_step,
    )
    y = _convolved(x, weights, image, places=counts, strides=(filt_x_step, filt_y_step))
    return _biased(y, bias_params, filter_params)


@extractor("TimeHeightConvolutionComponent")
def time_height_convolution(
    x: Value,
    *,
    num_filters_in: int,
    num_filters_out: int,
    height_in: int,
    height_out: int,
    height_subsample_out: int,
    offsets: tuple[Ints, ...],
    linear_params: Tensor,
    bias_params: Tensor,
) -> Value:
    """x appends the frames at the time offsets. Offsets that form no rectangle leave zeros."""
    times, heights = (sorted(set(column)) for column in zip(*offsets, strict=True))
    if linear_params.shape[0] != num_filters_out or len(set(offsets)) < len(offsets):
        raise ConversionError("its weights are not one for each filter and offset")
    if heights[-1] >= height_in or -heights[0] >= height_in + height_out * height_subsample_out:
        raise ConversionError(f"a height offset lies wholly outside <HeightIn> {height_in}")
    lowest = min(heights[0], 0)
    gap = gcd(*(height - lowest for height in heights)) or 1
    kernel = len(times), (heights[-1] - lowest) // gap + 1
    weights = np.zeros((num_filters_out, num_filters_in, *kernel), np.float32)
    stored = _filters(linear_params, len(offsets), num_filters_in)
    for at, (time, height) in enumerate(offsets):
        weights[:, :, times.index(time), (height - lowest) // gap] = stored[:, at]
    y = _convolved(
        x,
        weights,
        Image((len(times), height_in, num_filters_in)),
        places=(1, height_out),
        strides=(1, height_subsample_out),
        dilations=(1, gap),
        padding=(0, -lowest),
    )
    return _biased(y, bias_params, linear_params)


@extractor("MaxPoolingComponent", "AveragePoolingComponent")
def patch_pooling(
    x: Value, *, pool_size: int, pool_step: int, pool_stride: int, node: SourceNode
) -> Value:
    """Over patches of `pool_stride` columns each."""
    patches = blocks(width(x), pool_stride, "its columns")
    places(patches, pool_size, pool_step, ("its patches,", "PoolSize", "PoolStep"))
    return _pooled(
        x,
        Image((1, patches, pool_stride)),
        kernel=(1, pool_size),
        strides=(1, pool_step),
        mode="mean" if node.operator == "AveragePoolingComponent" else "max",
    )


@extractor("MaxpoolingComponent", since=2)
def nnet2_pooling(
    x: Value, *, output_dim: int, pool_size: int, pool_stride: int, node: SourceNode
) -> Value:
    y = patch_pooling(
        x, pool_size=pool_size, pool_step=pool_size, pool_stride=pool_stride, node=node
    )
    return sized(y, width=output_dim)


@extractor("MaxpoolingComponent", since=3)
def xyz_pooling(
    x: Value,
    *,
    input_x_dim: int,
    input_y_dim: int,
    input_z_dim: int,
    pool_x_size: int,
    pool_y_size: int,
    pool_z_size: int,
    pool_x_step: int,
    pool_y_step: int,
    pool_z_step: int,
) -> Value:
    sizes = input_x_dim, input_y_dim, input_z_dim
    kernel, strides = (
        (pool_x_size, pool_y_size, pool_z_size),
        (pool_x_step, pool_y_step, pool_z_step),
    )
    if pool_z_size == pool_z_step == 1:  # z is the channels
        return _pooled(x, Image(sizes), kernel=kernel[:2], strides=strides[:2])
    return _pooled(x, Image((*sizes, 1)), kernel=kernel, strides=strides)
