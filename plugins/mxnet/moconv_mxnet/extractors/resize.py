"""Resizing, cropping and warping images."""

from functools import reduce
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant, types
from moconv.lowerings.basics import arange, concat, move_axis, sizes, vector
from moconv.lowerings.resize import resize, scaled_lengths
from moconv.lowerings.sampling import Sampling
from moconv.plugin import Extractors
from moconv_mxnet.extractors.convolution import deconvolution

extractor = Extractors()

_NEAREST = Sampling("nearest", "asymmetric", "floor")


@extractor("UpSampling")
def upsampling(
    x: Value,
    *rest: Value,
    scale: int,
    sample_type: Literal["nearest", "bilinear"],
    multi_input_mode: Literal["concat", "sum"] = "concat",
    num_filter: int = 0,
) -> Value:
    if scale < 1:
        raise ConversionError(f"a scale of {scale} is not positive")
    if sample_type == "nearest":
        y = resize(x, [2, 3], _NEAREST, scales=constant([scale, scale], types.f32))
        parts = [y, *(resize(other, [2, 3], _NEAREST, sizes(y, [2, 3])) for other in rest)]
        return concat(parts, 1) if multi_input_mode == "concat" else reduce(ops.Add, parts)
    if len(rest) != 1:
        raise ConversionError("bilinear upsampling needs one weight")
    return deconvolution(
        x, rest[0], kernel=(2 * scale - scale % 2,) * 2, stride=(scale,) * 2,
        pad=(scale // 2,) * 2, num_filter=num_filter, num_group=num_filter,
    )  # fmt: skip


@extractor("_contrib_BilinearResize2D")
def bilinear_resize(
    x: Value,
    like: Value | None = None,
    *,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: Literal[
        "size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size",
    align_corners: bool = True,
) -> Value:
    lengths = sizes(x, [2, 3])
    if mode == "like" and like is not None:
        counts = sizes(like, [2, 3])
    elif mode.startswith("to_"):
        misses = (lengths + int("odd" in mode)) % 2
        counts = lengths + misses if mode.endswith("up") else lengths - misses
    elif mode != "like" and scale_height is not None and scale_width is not None:
        odd = lengths % 2 if mode == "odd_scale" else constant([0, 0])
        scales = constant([scale_height, scale_width], types.f32)
        counts = scaled_lengths(lengths - odd, scales) + odd
    elif mode == "size" and scale_height is None and scale_width is None:
        counts = vector(height, width)
    else:
        raise ConversionError(f"the mode {mode!r} lacks a scale or its second input")
    sampling = Sampling("linear", "align_corners" if align_corners else "pytorch_half_pixel")
    return resize(x, [2, 3], sampling, counts)


@extractor("Crop")
def crop(
    x: Value,
    like: Value | None = None,
    *,
    offset: Ints = (0, 0),
    h_w: Ints = (0, 0),
    center_crop: bool = False,
) -> Value:
    counts = vector(*h_w) if like is None else sizes(like, [2, 3])
    starts = (sizes(x, [2, 3]) - counts) / 2 if center_crop else vector(*offset)
    return ops.Slice(x, starts, starts + counts, [1, 1], [2, 3])


@extractor("BilinearSampler")
def bilinear_sampler(x: Value, grid: Value) -> Value:
    points = move_axis(grid, 1, -1)
    return ops.GridSample(x, points, align_corners=True, mode="bilinear", padding_mode="zeros")


@extractor("GridGenerator")
def affine_grid(matrices: Value, *, transform_type: Literal["affine"], target_shape: Ints) -> Value:
    if len(target_shape) != 2 or min(target_shape) < 2:
        raise ConversionError(f"target_shape {list(target_shape)} must be 2 sizes of at least 2")
    type = matrices.type
    down, across = (arange(count, type) * (2 / (count - 1)) - 1 for count in target_shape)
    planes = (across, ops.Unsqueeze(down, [1]), constant(1, type))
    points = concat([ops.Broadcast(plane, [1, *target_shape]) for plane in planes], 0)
    moved = ops.Reshape(matrices, [-1, 2, 3]) @ ops.Reshape(points, [3, -1])
    return ops.Reshape(moved, [-1, 2, *target_shape])


@extractor("SpatialTransformer")
def spatial_transformer(
    x: Value,
    matrices: Value,
    *,
    target_shape: Ints,
    transform_type: Literal["affine"],
    sampler_type: Literal["bilinear"],
) -> Value:
    return bilinear_sampler(
        x, affine_grid(matrices, transform_type="affine", target_shape=target_shape)
    )
