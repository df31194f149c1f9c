"""Operators of detection and warping models."""

from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value, constant, types
from moconv.lowerings import grids
from moconv.lowerings.basics import (
    scalar,
)
from moconv.lowerings.boxes import non_max_suppression
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()

_GRID_MODES = {"linear": "bilinear", "cubic": "bicubic"}


@extractor("GridSample", since=16)
def grid_sample(
    x: Value,
    grid: Value,
    *,
    align_corners: bool = False,
    mode: Literal["linear", "bilinear", "nearest", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Value:
    return grids.grid_sample(x, grid, _GRID_MODES.get(mode, mode), padding_mode, align_corners)


@extractor("RoiAlign", since=10)
def roi_align(
    x: Value,
    rois: Value,
    batch_indices: Value,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] | None = None,
    mode: Literal["avg"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    node: SourceNode,
) -> Value:
    default = "half_pixel" if node.version >= 16 else "output_half_pixel"
    is_shifted = (coordinate_transformation_mode or default) == "half_pixel"
    return ops.ROIAlign(
        x, rois, batch_indices,
        pooled_h=output_height, pooled_w=output_width, sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale, mode=mode,
        aligned_mode="half_pixel_for_nn" if is_shifted else "asymmetric",
    )  # fmt: skip


@extractor("NonMaxSuppression", since=10)
def nms(
    boxes: Value,
    scores: Value,
    most_per_class: Value | None = None,
    iou_threshold: Value | None = None,
    score_threshold: Value | None = None,
    *,
    center_point_box: bool = False,
) -> Value:
    selected, _, _ = non_max_suppression(
        boxes,
        scores,
        0 if most_per_class is None else scalar(most_per_class),
        constant(0.0) if iou_threshold is None else scalar(iou_threshold),
        -types.LARGEST_F32 if score_threshold is None else scalar(score_threshold),
        encoding="center" if center_point_box else "corner",
    )
    return selected


@extractor("MaxRoiPool")
def max_roi_pool(x: Value, rois: Value, *, pooled_shape: Ints, spatial_scale: float = 1.0) -> Value:
    return ops.ROIPooling(x, rois, output_size=pooled_shape, spatial_scale=spatial_scale)


@extractor("AffineGrid", since=20)
def affine_grid(theta: Value, shape: Value, *, align_corners: bool = False) -> Value:
    return grids.affine_grid(theta, shape, align_corners)
