"""Non-maximum suppression. Results keep a row for every box, and unused rows hold -1."""

from math import inf
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Floats, Value, constant, types
from moconv.lowerings.basics import (
    arange,
    cast,
    concat,
    move_axis,
    pad_axis,
    shape_of,
    size,
    sizes,
    slice_axis,
    vector,
)
from moconv.lowerings.boxes import (
    decode_boxes,
    is_selected,
    non_max_suppression,
    to_centre_and_size,
    to_corners,
)
from moconv.lowerings.indexing import one_hot_mask
from moconv.plugin import Extractors

extractor = Extractors()

_Format: TypeAlias = Literal["corner", "center"]


@extractor("_contrib_box_nms", "_contrib_box_non_maximum_suppression")
def box_nms(
    x: Value,
    *,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: _Format = "corner",
    out_format: _Format = "corner",
) -> Value:
    """The survivors by falling score."""
    if in_format != out_format:
        raise ConversionError("an out_format other than the in_format is not supported")
    rows = ops.Reshape(x, vector(-1, sizes(x, [-2, -1])))
    is_valid = ops.Gather(rows, score_index, 2) > valid_thresh
    if id_index >= 0:
        is_valid &= ~ops.Equal(ops.Gather(rows, id_index, 2), background_id)
    best, is_valid = _best(rows, score_index, is_valid, topk)
    boxes = slice_axis(best, 2, coord_start, coord_start + 4)
    if in_format == "center":
        boxes = to_corners(boxes)
    classes = None if force_suppress or id_index < 0 else ops.Gather(best, id_index, 2)
    survives = _survivors(boxes, classes, is_valid, overlap_thresh)
    return ops.Reshape(_in_front(best, survives, size(rows, 1)), shape_of(x))


@extractor("_contrib_MultiBoxDetection")
def multibox_detection(
    probabilities: Value,
    deltas: Value,
    anchors: Value,
    *,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: Literal[0] = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
) -> Value:
    """Rows of class, score and box. A suppressed row stays in place, with the class -1."""
    if len(variances) != 4:
        raise ConversionError(f"it needs 4 variances, not {len(variances)}")
    deltas = ops.Reshape(deltas, [0, -1, 4], special_zero=True) * list(variances)
    boxes = decode_boxes(deltas, to_centre_and_size(anchors))
    boxes = ops.Clamp(boxes, min=0.0, max=1.0) if clip else boxes
    scores, classes = ops.TopK(
        move_axis(slice_axis(probabilities, 1, 1), 1, 2), 1, axis=2, mode="max"
    )
    rows = concat([cast(classes, boxes.type), scores, boxes], 2)
    rows = _in_front(rows, ops.Squeeze(scores, [2]) >= threshold, size(rows, 1))
    if not 0 < nms_threshold <= 1:
        return rows
    best, is_valid = _best(rows, 1, ops.Gather(rows, 0, 2) >= 0, nms_topk)
    just_below = nms_threshold * (1 - 2**-23)  # here an equal overlap suppresses too
    ids = None if force_suppress else ops.Gather(best, 0, 2)
    survives = _survivors(slice_axis(best, 2, 2), ids, is_valid, just_below)
    count, is_class = size(best, 1), constant([True, *[False] * 5])
    marked = ops.Select(ops.Unsqueeze(~survives, [2]) & is_class, -1, best)
    leftovers = ops.Select(is_class, -1, rows)
    is_ranked = ops.Unsqueeze(arange(size(rows, 1)) < count, [1])
    return ops.Select(is_ranked, pad_axis(marked, 1, 0, size(rows, 1) - count), leftovers)


def _best(rows: Value, score_index: int, is_valid: Value, most: int) -> tuple[Value, Value]:
    """The rows by falling score with the valid ones first, and which of them are valid."""
    count = ops.Minimum(size(rows, 1), most) if most > 0 else size(rows, 1)
    scores = ops.Select(is_valid, ops.Gather(rows, score_index, 2), -inf)
    ranked, order = ops.TopK(scores, count, axis=1, mode="max")
    return ops.Gather(rows, order, 1, batch_dims=1), ranked > -inf


def _survivors(boxes: Value, classes: Value | None, is_valid: Value, overlap: float) -> Value:
    """Which valid boxes no earlier survivor of their class overlaps by more than the limit."""
    images, count = size(boxes, 0), size(boxes, 1)
    boxes = ops.Reshape(cast(boxes, types.f32), [0, 0, 4], special_zero=True)
    starts, ends = ops.Split(boxes, 2, num_splits=2)
    boxes = concat([starts, ops.Maximum(starts, ends)], 2)  # an inverted box overlaps nothing
    competes = ops.Unsqueeze(is_valid, [1])
    if classes is not None:
        ids = ops.Select(is_valid, cast(classes, types.i64), 0)
        ids = ids - ops.ReduceMin(ids, [0, 1])
        competes &= one_hot_mask(ids, ops.ReduceMax(ids, [0, 1]) + 1, 1)
    ranks = ops.Select(competes, cast(count - arange(count), types.f32), 0)
    found, _, _ = non_max_suppression(boxes, ranks, count, constant(float(overlap)), 0.5)
    return is_selected(found, images, count)


def _in_front(rows: Value, is_kept: Value, count: Value) -> Value:
    """`count` rows for each image: those that are kept, in order, and then rows of -1."""
    given = size(rows, 1)
    places = ops.Select(is_kept, ops.CumSum(cast(is_kept, types.i64), 1, exclusive=True), count)
    unused = ops.Broadcast(given, vector(size(rows, 0), count + 1))
    sources = ops.ScatterElementsUpdate(
        unused, places, ops.Broadcast(arange(given), shape_of(places)), 1
    )
    return ops.Gather(
        pad_axis(rows, 1, 0, 1, -1), slice_axis(sources, 1, 0, count), 1, batch_dims=1
    )
