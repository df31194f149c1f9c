"""Faster R-CNN's proposals. Its boxes include their last pixel."""

from typing import Literal

import numpy as np

from moconv import ops
from moconv.graph import Array, Floats, Value, types
from moconv.lowerings.basics import (
    along,
    arange,
    concat,
    move_axis,
    pad_axis,
    require,
    size,
    sizes,
    slice_axis,
    vector,
)
from moconv.lowerings.boxes import decode_boxes, suppress_in_order
from moconv.plugin import Extractors

extractor = Extractors()


def _anchors(stride: int, ratios: Floats, scales: Floats) -> Array:
    """The centre and the size of each box around the first cell."""
    widths = np.floor(np.sqrt(np.floor(stride**2 / np.array(ratios, np.float32))) + 0.5)
    sides = np.stack([widths, np.floor(widths * np.array(ratios, np.float32) + 0.5)], 1)
    sides = (sides[:, None] * np.array(scales)[:, None]).reshape(-1, 2)
    return np.hstack([np.full_like(sides, (stride - 1) / 2), sides]).astype(np.float32)


@extractor("_contrib_Proposal")
def proposal(
    scores: Value,
    deltas: Value,
    image: Value,
    *,
    feature_stride: int = 16,
    iou_loss: Literal[False] = False,
    output_score: bool = False,
    ratios: Floats = (0.5, 1, 2),
    rpn_min_size: int = 16,
    rpn_post_nms_top_n: int = 300,
    rpn_pre_nms_top_n: int = 6000,
    scales: Floats = (4, 8, 16, 32),
    threshold: float = 0.7,
) -> tuple[Value, Value]:
    """`image` is (height, width, scale). Where too few boxes remain, they repeat.

    A box that is too small, or whose cell lies outside the image, is not dropped but comes last.
    """
    anchors, extent = (
        _anchors(feature_stride, ratios, scales),
        ops.Gather(ops.Reshape(image, [3]), [1, 0], 0),
    )
    scores = require(scores, ops.Equal(size(scores, 0), 1))
    rows, columns = (arange(size(scores, axis), types.f32) for axis in (2, 3))
    cells = along(columns, 1, 4) * [1, 0] + along(rows, 0, 4) * [0, 1]
    deltas = ops.Reshape(move_axis(deltas, 1, -1), vector(sizes(scores, [2, 3]), -1, 4))
    boxes = decode_boxes(deltas, pad_axis(cells * feature_stride, 3, 0, 2) + anchors)
    boxes = boxes + np.array([0.5, 0.5, -0.5, -0.5], np.float32)
    first, last = (
        ops.Maximum(ops.Minimum(x, extent - 1), 0) for x in ops.Split(boxes, 3, num_splits=2)
    )
    least = ops.Gather(image, 2, 1) * rpn_min_size
    is_small, is_outside = (
        ops.ReduceLogicalOr(x, [3], keep_dims=True)
        for x in (last - first + 1 < least, cells >= ops.Floor(extent / feature_stride))
    )
    margin = ops.Select(is_small, least / 2, 0)
    boxes = ops.Reshape(concat([first - margin, last + margin], 3), [-1, 4])
    scores = ops.Transpose(slice_axis(scores, 1, len(anchors)), [2, 3, 1, 0])
    scores = ops.Reshape(ops.Select(is_small | is_outside, -1, scores), [-1])
    count = ops.Minimum(size(scores, 0), rpn_pre_nms_top_n if rpn_pre_nms_top_n > 0 else ops.END)
    _, order = ops.TopK(scores, count, axis=0, mode="max")
    kept = suppress_in_order(
        ops.Gather(boxes, order, 0) + np.array([0, 0, 1, 1], np.float32),
        threshold,
        rpn_post_nms_top_n,
    )
    chosen = ops.Gather(order, ops.Gather(kept, arange(rpn_post_nms_top_n) % size(kept, 0), 0), 0)
    return pad_axis(ops.Gather(boxes, chosen, 0), 1, 1, 0), ops.Gather(
        scores, along(chosen, 0, 2), 0
    )
