"""Boxes in images."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Operand, Value, constant, types
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    full,
    shape_of,
    size,
    slice_axis,
    vector,
)


def to_corners(boxes: Value) -> Value:
    """From (centre, size) to (first corner, last corner). The last axis holds the 4 numbers."""
    return _corners(*ops.Split(boxes, -1, num_splits=2))


def to_centre_and_size(boxes: Value) -> Value:
    """From (first corner, last corner) to (centre, size)."""
    first, last = ops.Split(boxes, -1, num_splits=2)
    return concat([(first + last) / 2, last - first], -1)


def _corners(centres: Value, sides: Value) -> Value:
    return concat([centres - sides / 2, centres + sides / 2], -1)


def decode_boxes(deltas: Value, anchors: Value, most_growth: float | None = None) -> Value:
    """The corners of anchors, given as (centre, size), once they are moved and stretched.

    A delta is the shift in units of the anchor's size, and then the logarithm of its growth.
    """
    centres, sides = ops.Split(anchors, -1, num_splits=2)
    shifts, growth = ops.Split(deltas, -1, num_splits=2)
    if most_growth is not None:
        growth = ops.Minimum(growth, most_growth)
    return _corners(centres + shifts * sides, ops.Exp(growth) * sides)


def prior_boxes(
    features: Value, sides: Value, spacing: Value, offset: Sequence[float], clip: bool
) -> Value:
    """[row, column, box, 4]: the corners of boxes around each cell of a channels-first map.

    `sides` has a pair for each box, and every pair is x, then y. A cell's centre lies at
    (its index + offset) * spacing. `clip` limits the corners to [0, 1].
    """
    rows, columns = (arange(size(features, axis), sides.type) for axis in (2, 3))
    cells = along(columns, 1, 4) * [1, 0] + along(rows, 0, 4) * [0, 1]
    boxes = _corners((cells + list(offset)) * spacing, sides)
    return ops.Clamp(boxes, min=0.0, max=1.0) if clip else boxes


def non_max_suppression(
    boxes: Value,
    scores: Value,
    most_per_class: Operand,
    overlap: Value,
    least_score: Operand,
    *soft_sigma: Value,
    encoding: str = "corner",
) -> Sequence[Value]:
    """As NonMaxSuppression, but it keeps a box whose overlap just equals the threshold."""
    most = ops.Minimum(most_per_class, size(boxes, 1))
    beyond = overlap + ops.Maximum(overlap * 2**-23, 1e-30)
    return ops.NonMaxSuppression(
        boxes, scores, most, beyond, least_score, *soft_sigma, box_encoding=encoding
    )


def suppress_in_order(boxes: Value, overlap: float, most: Operand) -> Value:
    """The indices of the boxes, [box, 4], that no earlier one of those kept overlaps by more.

    A box whose corners are in the wrong order overlaps nothing.
    """
    count, (first, last) = size(boxes, 0), ops.Split(boxes, 1, num_splits=2)
    boxes = ops.Select(ops.ReduceLogicalAnd(first < last, [1], keep_dims=True), boxes, 0)
    ranks = ops.Unsqueeze(cast(count - arange(count), types.f32), [0, 1])
    limits = most, constant(float(overlap)), constant(0.0)
    found, _, _ = non_max_suppression(ops.Unsqueeze(cast(boxes, types.f32), [0]), ranks, *limits)
    return ops.Gather(found, 2, 1)


def is_selected(found: Value, images: Value, count: Value) -> Value:
    """[images, count]: which boxes are among the rows of (image, class, box) that survived."""
    spare = images * count  # one more cell, so that there is always one to mark
    cells = vector(ops.Gather(found, 0, 1) * count + ops.Gather(found, 2, 1), spare)
    marks = ops.ScatterElementsUpdate(
        full(vector(spare + 1), 0, types.f32), cells, full(shape_of(cells), 1, types.f32), 0
    )
    return ops.Reshape(slice_axis(marks, 0, 0, -1), vector(images, count)) > 0
