"""Upsample, and Resize, which took its place."""

from typing import Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Floats, Ints, Value, constant, types
from moconv.graph.dims import may_equal, normal_axes
from moconv.lowerings.basics import cast
from moconv.lowerings.sampling import Coordinates, Mode, Sampling
from moconv.plugin import Extractors
from moconv_onnx.own_ops import Policy, Resize

extractor = Extractors()


@extractor("Upsample")
def upsample_image(
    x: Value,
    *,
    height_scale: float,
    width_scale: float,
    mode: Literal["nearest", "bilinear", "linear"] = "nearest",
) -> Value:
    scales = constant([1, 1, height_scale, width_scale], types.f32)
    return upsample(x, scales, mode="nearest" if mode == "nearest" else "linear")


@extractor("Upsample", since=7)
def upsample_by_attribute(
    x: Value, *, scales: Floats, mode: Literal["nearest", "linear"] = "nearest"
) -> Value:
    return upsample(x, constant(scales, types.f32), mode=mode)


@extractor("Upsample", since=9)
def upsample(x: Value, scales: Value, *, mode: Literal["nearest", "linear"] = "nearest") -> Value:
    if scales.tensor and (scales.array("scales") < 1).any():
        raise ConversionError(f"scales must be at least 1, not {scales.array('scales').tolist()}")
    return resize_by_scales(x, scales, mode=mode)


@extractor("Resize", since=10)
def resize_by_scales(
    x: Value, scales: Value, *, mode: Literal["nearest", "linear"] = "nearest"
) -> Value:
    return _resize(x, scales, None, (), "stretch", Sampling(mode, "asymmetric", "simple"))


@extractor("Resize", since=11)
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    antialias: bool = False,
    axes: Ints = (),
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: bool = False,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Policy = "stretch",
    mode: Mode = "nearest",
    nearest_mode: Literal[
        "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
    ] = "round_prefer_floor",
) -> Value:
    sampling = Sampling(
        mode, coordinate_transformation_mode, nearest_mode, cubic_coeff_a,
        antialias, exclude_outside, extrapolation_value,
    )  # fmt: skip
    # Opset 11 omits an input by giving an empty tensor.
    roi, scales, sizes = (None if v is None or v.shape == (0,) else v for v in (roi, scales, sizes))
    crop = []
    if coordinate_transformation_mode == "tf_crop_and_resize":
        if roi is None:
            raise ConversionError("tf_crop_and_resize needs the roi input")
        crop = [cast(roi, types.f32)]
    return _resize(x, scales, sizes, axes, keep_aspect_ratio_policy, sampling, *crop)


def _resize(
    x: Value,
    scales: Value | None,
    sizes: Value | None,
    axes: Ints,
    policy: Policy,
    sampling: Sampling,
    *crop: Value,
) -> Value:
    given = [amounts for amounts in (scales, sizes) if amounts is not None]
    if len(given) != 1:
        raise ConversionError("it needs either scales or sizes, and not both")
    what, type = ("sizes", types.i64) if scales is None else ("scales", types.f32)
    amounts = cast(given[0], type)
    if amounts.tensor and not all(0 < amount < np.inf for amount in amounts.array(what).flat):
        raise ConversionError(f"{what} must be above 0, not {amounts.array(what).tolist()}")
    if x.shape is not None:
        axes = normal_axes(axes, x.rank) or tuple(range(x.rank))
        amounts = _of_length(amounts, len(axes), what)
        crop = tuple(_of_length(roi, 2 * len(axes), "roi") for roi in crop)
        if scales is not None and amounts.tensor and not crop:
            scaled = np.flatnonzero(amounts.array(what) != 1)
            if not scaled.size:
                return x
            axes, amounts = tuple(axes[at] for at in scaled), ops.Gather(amounts, scaled, 0)
    return Resize(x, amounts, *crop, axes=axes, policy=policy, sampling=sampling)


def _of_length(vector: Value, length: int, what: str) -> Value:
    if vector.rank != 1 or not may_equal(vector.dims[0], length):
        raise ConversionError(f"{what} must be {length} numbers, but is {vector.describe()}")
    return vector if vector.shape == (length,) else ops.Reshape(vector, [length])
