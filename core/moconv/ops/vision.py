"""Ops that resample images or select boxes."""

from collections.abc import Sequence
from math import floor, inf
from typing import Any

import numpy as np

from moconv.errors import ConversionError
from moconv.graph import Dim, Ints, Outputs, Range, Shape, Value, multi_op, op
from moconv.graph.dims import as_size, between, bounds, same
from moconv.graph.types import f32, i64
from moconv.ops.checks import known_axes, of_rank


def _scaled_size(size: Dim, scale: np.float32) -> Dim:
    ends = (end if end == inf else floor(np.float32(end) * scale) for end in bounds(size))
    return as_size(between(*ends))


def _complete_pads(inputs: Sequence[Value], attributes: dict[str, Any]) -> None:
    rank = len(inputs[0].shape or ())
    for name in ("pads_begin", "pads_end"):
        attributes[name] = (*attributes[name], *(0,) * (rank - len(attributes[name])))


@op(opset="opset11", complete=_complete_pads)
def Interpolate(
    x: Value,
    amounts: Value,
    axes: Value | None = None,
    *,
    mode: str,
    shape_calculation_mode: str,
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    antialias: bool = False,
    cube_coeff: float = -0.75,
    pads_begin: Ints = (),
    pads_end: Ints = (),
) -> Shape:
    """x padded with zeros, and then resized along the axes, by default all of them.

    The amounts, one for each axis, are `sizes` or `scales`, as `shape_calculation_mode` says. A
    scale gives floor(size * scale) cells, without the slack that OpenVINO adds. The modes include
    nearest, linear_onnx and cubic.
    """
    dims = [dim + (a + b) for dim, a, b in zip(x.dims, pads_begin, pads_end, strict=False)]
    resized = range(x.rank) if axes is None else known_axes(axes, x.rank)
    if of_rank(amounts, 1, f"the {shape_calculation_mode}") != (len(resized),):
        raise ConversionError(
            f"expected {len(resized)} {shape_calculation_mode}, one for each axis"
        )
    for position, axis in enumerate(resized):
        if shape_calculation_mode == "sizes":
            dims[axis] = as_size(amounts.elements()[position])
        elif amounts.known is None:
            dims[axis] = Range()
        else:
            dims[axis] = _scaled_size(dims[axis], np.float32(amounts.known[position]))
    return tuple(dims)


@op(opset="opset9")
def GridSample(
    x: Value, grid: Value, *, align_corners: bool, mode: str, padding_mode: str
) -> Shape:
    """Images sampled at a grid, [batch, height, width, 2], of (x, y) from -1 to 1.

    The modes are bilinear, nearest and bicubic, and the padding is zeros, border or reflection.
    """
    batch, channels, _, _ = of_rank(x, 4, "the input")
    grid_batch, height, width, coordinates = of_rank(grid, 4, "the grid")
    same(coordinates, 2, "the coordinates of a grid point and the image's axes")
    return (same(batch, grid_batch, "the batch sizes"), channels, height, width)


@op(opset="opset9", alike=slice(2))
def ROIAlign(
    x: Value,
    boxes: Value,
    batch_indices: Value,
    *,
    pooled_h: int,
    pooled_w: int,
    sampling_ratio: int,
    spatial_scale: float,
    mode: str,
    aligned_mode: str,
) -> Shape:
    """A map of pooled_h by pooled_w for each box, from bilinear samples of the box's image.

    A box is (x1, y1, x2, y2), times `spatial_scale`. A cell is the `avg` or `max` of its samples.
    """
    (count,) = of_rank(batch_indices, 1, "the batch indices")
    count = same(of_rank(boxes, 2, "the boxes")[0], count, "the numbers of boxes and of indices")
    return (count, of_rank(x, 4, "the input")[1], as_size(pooled_h), as_size(pooled_w))


@op(opset="opset2", alike=slice(2), fixed={"method": "max"})
def ROIPooling(x: Value, regions: Value, *, output_size: Ints, spatial_scale: float) -> Shape:
    """A map of `output_size` for each region, by max pooling over whole cells.

    A region is (image, x1, y1, x2, y2), whose corners are multiplied by `spatial_scale`.
    """
    count, columns = of_rank(regions, 2, "the regions")
    same(columns, 5, "the numbers in a region and those expected")
    return (count, of_rank(x, 4, "the input")[1], *output_size)


@multi_op(opset="opset9", fixed={"output_type": i64})
def NonMaxSuppression(
    boxes: Value,
    scores: Value,
    most_per_class: Value,
    iou_threshold: Value,
    score_threshold: Value,
    soft_sigma: Value | None = None,
    *,
    box_encoding: str = "corner",
    sort_result_descending: bool = False,
) -> Outputs:
    """The boxes that no better one of their class overlaps by `iou_threshold` or more.

    The boxes are [image, box, 4] and the scores [image, class, box]. It gives rows of (image,
    class, box), rows of (image, class, score), and the number of rows.
    """
    count: Dim = Range()
    if boxes.shape is not None and scores.shape is not None:
        images, classes, scored = of_rank(scores, 3, "the scores")
        scored = same(of_rank(boxes, 3, "the boxes")[1], scored, "the numbers of boxes and scores")
        kept = min(bounds(scored)[1], max(bounds(most_per_class.elements()[0])[1], 0))
        count = between(0, bounds(images * classes * between(0, kept))[1])
    return [(i64, (count, 3)), (f32, (count, 3)), (i64, (1,))]


@op(opset="opset8", alike=slice(None), fixed={"normalized": True})
def DetectionOutput(
    deltas: Value,
    scores: Value,
    priors: Value,
    *,
    background_label_id: int,
    clip_after_nms: bool,
    code_type: str,
    confidence_threshold: float,
    keep_top_k: int,
    nms_threshold: float,
    share_location: bool,
    top_k: int,
    variance_encoded_in_target: bool,
) -> Shape:
    """SSD's last layer: decodes boxes from their priors, and suppresses those that overlap.

    It gives rows of image, label, score and box. An image of -1 marks the end.
    """
    of_rank(priors, 3, "the priors")
    of_rank(deltas, 2, "the locations")
    return (1, 1, as_size(of_rank(scores, 2, "the confidences")[0] * keep_top_k), 7)
