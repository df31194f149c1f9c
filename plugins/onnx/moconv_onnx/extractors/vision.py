"""Operators of detection and warping models."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant, types
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    move_axis,
    scalar,
    size,
    sizes,
    unsqueeze,
    vector,
)
from moconv.lowerings.boxes import non_max_suppression
from moconv.lowerings.deformable import sample_linearly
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
    kind = _GRID_MODES.get(mode, mode)
    if x.shape is None or x.rank == 4:
        return ops.GridSample(
            x, grid, align_corners=align_corners, mode=kind, padding_mode=padding_mode
        )
    if kind == "bicubic":
        raise ConversionError("cubic sampling is supported only for images")
    listed = ops.Reshape(grid, vector(size(grid, 0), 1, 1, -1, size(grid, -1)))
    points = [
        _in_cells(ops.Gather(listed, 1 - axis, -1), size(x, axis), align_corners, padding_mode)
        for axis in range(2, x.rank)
    ]
    y = sample_linearly(x, [ops.Round(p) for p in points] if kind == "nearest" else points, 1)
    return ops.Reshape(
        move_axis(y, -1, 1), vector(sizes(x, [0, 1]), sizes(grid, range(1, x.rank - 1)))
    )


def _in_cells(places: Value, count: Value, align_corners: bool, padding_mode: str) -> Value:
    """From -1 and 1 at the ends of an axis to the numbers of its cells."""
    last = cast(count - 1, places.type)
    if padding_mode == "reflection":
        places = 1 - ops.Abs((places + 1) % 4 - 2)
    cells = (places + 1) / 2 * last if align_corners else ((places + 1) * (last + 1) - 1) / 2
    return cells if padding_mode == "zeros" else ops.Minimum(ops.Maximum(cells, 0), last)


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
    """theta is [batch, axes, axes + 1], and takes the last axis first."""
    rank = len(shape.elements()) - 2
    columns = ops.Split(unsqueeze(theta, range(1, 1 + rank)), -1, num_splits=rank + 1)
    grid = ops.Squeeze(columns[-1], [-1])
    for axis, column in enumerate(reversed(columns[:-1])):
        count = ops.Gather(shape, 2 + axis, 0)
        cells, length = arange(count, theta.type), cast(count, theta.type)
        places = (
            2 * cells / ops.Maximum(length - 1, 1) if align_corners else (2 * cells + 1) / length
        )
        grid = grid + along(places - 1, 1 + axis, rank + 2) * ops.Squeeze(column, [-1])
    return grid
