"""Boxes in images."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Operand, Value, types
from moconv.lowerings.basics import full, shape_of, size, slice_axis, vector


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


def is_selected(found: Value, images: Value, count: Value) -> Value:
    """[images, count]: which boxes are among the rows of (image, class, box) that survived."""
    spare = images * count  # one more cell, so that there is always one to mark
    cells = vector(ops.Gather(found, 0, 1) * count + ops.Gather(found, 2, 1), spare)
    marks = ops.ScatterElementsUpdate(
        full(vector(spare + 1), 0, types.f32), cells, full(shape_of(cells), 1, types.f32), 0
    )
    return ops.Reshape(slice_axis(marks, 0, 0, -1), vector(images, count)) > 0
