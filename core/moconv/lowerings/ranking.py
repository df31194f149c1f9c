"""Where the largest or smallest element lies."""

from typing import Literal

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import flip, size


def argmax_or_argmin(x: Value, axis: int, mode: Literal["max", "min"], last: bool = False) -> Value:
    """The index of the largest or smallest element along an axis, which stays with a size of 1.

    Among equal ones it is the first, or the `last`.
    """
    if last:
        return size(x, axis) - 1 - argmax_or_argmin(flip(x, axis), axis, mode)
    return ops.TopK(x, 1, axis=axis, mode=mode)[1]
