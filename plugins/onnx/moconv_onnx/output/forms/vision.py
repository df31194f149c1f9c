"""Ops that resample images or select boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Range, Value, constant, types
from moconv.lowerings.basics import cast, concat, shape_of, sizes, slice_axis
from moconv_onnx.output.native import OMITTED, form, long, native, real, refused

_RESIZE_MODES = {"nearest": "nearest", "linear_onnx": "linear", "cubic": "cubic"}
_ALIGNMENTS = {"half_pixel_for_nn": "half_pixel", "asymmetric": "output_half_pixel"}


@form(ops.Interpolate)
def interpolate(
    x: Value,
    amounts: Value,
    axes: Value | None = None,
    *,
    mode: str,
    shape_calculation_mode: str,
    cube_coeff: float,
    antialias: bool,
    pads_begin: Ints,
    pads_end: Ints,
    nearest_mode: str,
    coordinate_transformation_mode: str,
) -> Value:
    if mode not in _RESIZE_MODES or antialias or any(pads_begin + pads_end):
        return refused(x.type, f"ONNX's Resize has no mode {mode} with such padding or filtering.")
    listed = range(x.rank) if axes is None else [at % x.rank for at in axes.ints("the axes")]
    is_scaled = shape_calculation_mode == "scales"
    kept = constant([1.0] * x.rank) if is_scaled else shape_of(x)
    places = [x.rank + listed.index(at) if at in listed else at for at in range(x.rank)]
    amounts = ops.Gather(concat([kept, cast(amounts, kept.type)], 0), places, 0)
    if is_scaled and (counts := _disputed_sizes(x, amounts)) is not None:
        is_scaled, kept, amounts = False, shape_of(x), counts
    x = cast(x, types.f32) if x.type.bits < 32 or mode != "nearest" else x
    if mode != "nearest" and _follows_transpose(x):
        x = native("Reshape", x, shape_of(x), allowzero=True, shape=x.shape)

    def resized(x: Value, amounts: Value, rounding: str) -> Value:
        if is_scaled and amounts.tensor and (amounts.array("the scales") == 1).all():
            return x
        return native(
            "Resize", x, *[OMITTED] * (1 if is_scaled else 2), amounts,
            mode=_RESIZE_MODES[mode], nearest_mode=rounding, cubic_coeff_a=float(cube_coeff),
            coordinate_transformation_mode=coordinate_transformation_mode,
        )  # fmt: skip

    if mode == "nearest" and nearest_mode == "simple":  # down where it enlarges, else up
        shrunk = resized(x, ops.Minimum(amounts, kept), "ceil")
        grown = ops.Maximum(amounts, kept) if is_scaled else amounts
        return resized(shrunk, grown, "floor")
    return resized(x, amounts, nearest_mode if mode == "nearest" else "floor")


def _follows_transpose(x: Value) -> bool:
    """onnxruntime would move that behind a Resize, which cannot blend along the axes it then gets.

    It stops at a Reshape. Channels last are no trouble to it.
    """
    while (node := x.producer) and node.op.elementwise:
        x = max(node.inputs, key=lambda operand: operand.tensor is None)
    if not (node and node.op is ops.Transpose):
        return False
    return node.inputs[1].ints("the order") != (0, 3, 1, 2)


def _disputed_sizes(x: Value, scales: Value) -> Value | None:
    """ONNX infers sizes in float64 and runtimes in float32, which may give one more."""
    if scales.tensor is None:
        return None
    lengths = np.array([dim if isinstance(dim, int) else 0 for dim in x.dims])
    factors = scales.array("the scales")
    counts = lengths.astype(np.float32) * factors
    if (np.floor(counts) == np.floor(lengths * factors.astype(float))).all():
        return None
    if (counts % 1).any() or (factors[lengths == 0] != 1).any():
        raise ConversionError(
            "ONNX and its runtimes disagree on its size", advice="Save the model as IR."
        )
    return ops.Select(lengths == 0, shape_of(x), counts.astype(np.int64))


@form(ops.GridSample)
def grid_sample(x: Value, grid: Value, *, mode: str, **placement: Any) -> Value:
    return native("GridSample", real(x), real(grid), mode=mode.removeprefix("bi"), **placement)


@form(ops.ROIAlign)
def roi_align(
    x: Value,
    boxes: Value,
    images: Value,
    *,
    pooled_h: int,
    pooled_w: int,
    sampling_ratio: int,
    spatial_scale: float,
    mode: str,
    aligned_mode: str,
) -> Value:
    if mode != "avg" or aligned_mode not in _ALIGNMENTS:
        return refused(x.type, f"ONNX's RoiAlign has no equal of {mode} with {aligned_mode}.")
    return native(
        "RoiAlign", real(x), real(boxes), long(images),
        output_height=pooled_h, output_width=pooled_w, sampling_ratio=sampling_ratio,
        spatial_scale=float(spatial_scale),
        coordinate_transformation_mode=_ALIGNMENTS[aligned_mode],
    )  # fmt: skip


@form(ops.ROIPooling)
def roi_pooling(x: Value, regions: Value, *, output_size: Ints, spatial_scale: float) -> Value:
    return native(
        "MaxRoiPool",
        real(x),
        real(regions),
        pooled_shape=output_size,
        spatial_scale=float(spatial_scale),
    )


@form(ops.NonMaxSuppression)
def suppress(
    boxes: Value,
    scores: Value,
    most: Value,
    overlap: Value,
    least_score: Value,
    soft_sigma: Value | None = None,
    *,
    box_encoding: str,
    sort_result_descending: bool,
) -> Sequence[Value]:
    is_soft = soft_sigma is not None and (soft_sigma.tensor is None or soft_sigma.array("").any())
    if is_soft or sort_result_descending:
        return [refused(types.i64, "ONNX has no soft or sorted non-maximum suppression.")] * 3
    boxes, scores, overlap, least_score = (
        cast(x, types.f32) for x in (boxes, scores, overlap, least_score)
    )
    just_below = ops.Minimum(overlap * (1 - 2**-24), 1)  # ONNX keeps a box at the threshold
    rows = native(
        "NonMaxSuppression", boxes, scores, long(most), just_below, least_score,
        type=types.i64, shape=(Range(), 3), center_point_box=box_encoding == "center",
    )  # fmt: skip
    kept_scores = ops.Unsqueeze(ops.GatherND(scores, rows), [1])
    return (
        rows,
        concat([cast(slice_axis(rows, 1, 0, 2), types.f32), kept_scores], 1),
        sizes(rows, [0]),
    )
