"""Boxes in images."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Operand, Value
from moconv.lowerings.basics import size


def suppress(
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
