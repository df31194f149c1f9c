"""Non-maximum suppression, and detections as applications read them. Boxes are y, x, y, x."""

from collections.abc import Sequence
from math import inf

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    pad_axis,
    shape_of,
    size,
    slice_axis,
    transpose,
    vector,
)
from moconv.lowerings.boxes import is_selected, non_max_suppression
from moconv.plugin import Extractors

extractor = Extractors()

_NO_OVERLAP_IS_TOO_MUCH = 2.0


@extractor("NonMaxSuppression")
def by_attribute(boxes: Value, scores: Value, most: Value, *, iou_threshold: float = 0.5) -> Value:
    return selected_indices(boxes, scores, most, constant(iou_threshold))


@extractor("NonMaxSuppressionV2", "NonMaxSuppressionV3")
def selected_indices(
    boxes: Value, scores: Value, most: Value, overlap: Value, least: Value | None = None
) -> Value:
    return with_scores(boxes, scores, most, overlap, constant(-inf) if least is None else least)[0]


@extractor("NonMaxSuppressionV4")
def with_count(*inputs: Value, pad_to_max_output_size: bool = False) -> Sequence[Value]:
    if len(inputs) != 5:
        raise ConversionError(f"it has {len(inputs)} inputs, not 5")
    return with_scores(*inputs, pad_to_max_output_size=pad_to_max_output_size)[::2]


@extractor("NonMaxSuppressionV5")
def with_scores(
    boxes: Value,
    scores: Value,
    most: Value,
    overlap: Value,
    least: Value,
    sigma: Value | None = None,
    *,
    pad_to_max_output_size: bool = False,
) -> Sequence[Value]:
    """Soft suppression only lowers scores. A spare box that cannot win avoids an empty input."""
    overlap, soft = cast(overlap, types.f32), [] if sigma is None else [cast(sigma, types.f32)]
    if soft:
        overlap = ops.Select(soft[0] > 0, _NO_OVERLAP_IS_TOO_MUCH, overlap)
    found, weights, _ = non_max_suppression(
        ops.Unsqueeze(pad_axis(cast(boxes, types.f32), 0, 0, 1), [0]),
        ops.Unsqueeze(pad_axis(cast(scores, types.f32), 0, 0, 1, -inf), [0, 1]),
        most := cast(most, types.i64),
        overlap,
        cast(least, types.f32),
        *soft,
    )
    results = [
        cast(ops.Gather(found, 2, 1), types.i32),
        cast(ops.Gather(weights, 2, 1), scores.type),
    ]
    count = size(found, 0)
    if pad_to_max_output_size:
        results = [ops.Reshape(pad_axis(x, 0, 0, most - count), vector(most)) for x in results]
    return *results, cast(count, types.i32)


@extractor("CombinedNonMaxSuppression")
def combined(
    boxes: Value,
    scores: Value,
    most_per_class: Value,
    most: Value,
    overlap: Value,
    least: Value,
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> Sequence[Value]:
    """The boxes are [image, box, 1 or class, 4] and the scores [image, box, class]."""
    images, count, classes = (size(scores, axis) for axis in range(3))
    most_per_class, most = cast(most_per_class, types.i64), cast(most, types.i64)
    most = ops.Minimum(most, most_per_class * classes) if pad_per_class else most
    # Each class of each image is suppressed as an image of its own.
    scores = transpose(scores, [0, 2, 1])
    boxes = ops.Broadcast(
        transpose(boxes, [0, 2, 1, 3]), vector(images, classes, count, 4), mode="numpy"
    )
    found, _, _ = non_max_suppression(
        ops.Reshape(boxes, vector(-1, count, 4)), ops.Reshape(scores, vector(-1, 1, count)),
        most_per_class, overlap, least,
    )  # fmt: skip
    is_kept = ops.Reshape(is_selected(found, images * classes, count), vector(images, -1))
    ranked = ops.Select(is_kept, ops.Reshape(scores, vector(images, -1)), -inf)
    best, places = ops.TopK(pad_axis(ranked, 1, 0, most, -inf), most, axis=1, mode="max")
    is_valid = best > -types.LARGEST_F32
    chosen = ops.Gather(
        ops.Reshape(boxes, [-1, 4]),
        ops.Select(is_valid, places, 0) + along(arange(images), 0, 2) * classes * count,
        0,
    )
    return (
        ops.Select(
            along(is_valid, 0, 3), ops.Clamp(chosen, min=0.0, max=1.0) if clip_boxes else chosen, 0
        ),
        ops.Select(is_valid, best, 0),
        ops.Select(is_valid, cast(places / count, types.f32), 0),
        ops.ReduceSum(cast(is_valid, types.i32), [1]),
    )


def with_x_first(boxes: Value) -> Value:
    """A proposal has five columns, of which the first is not a coordinate."""
    if boxes.dims[-1] not in (4, 5):
        raise ConversionError(f"boxes must have 4 or 5 columns, but are {boxes.describe()}")
    return ops.Gather(boxes, [1, 0, 3, 2] if boxes.dims[-1] == 4 else [0, 2, 1, 4, 3], -1)


@extractor("DetectionOutput", internal=True)
def detection_output(boxes: Value, labels: Value, scores: Value, counts: Value) -> Value:
    """Rows of image, label, score and box. Valid ones come first, and the rest have image -1."""
    images = ops.Broadcast(along(arange(size(scores, 0)), 0, 2), shape_of(scores))
    columns = [ops.Unsqueeze(cast(x, types.f32), [2]) for x in (images, labels, scores)]
    rows = concat([*columns, slice_axis(with_x_first(cast(boxes, types.f32)), 2, -4)], 2)
    is_valid = arange(size(scores, 1)) < along(cast(counts, types.i64), 0, 2)
    rows = ops.Reshape(ops.Select(along(is_valid, 0, 3), rows, [-1, *[0] * 6]), [-1, 7])
    _, order = ops.TopK(
        cast(ops.Reshape(is_valid, [-1]), types.f32), size(rows, 0), axis=0, mode="max"
    )
    return ops.Unsqueeze(ops.Gather(rows, order, 0), [0, 1])
