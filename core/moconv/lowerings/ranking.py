"""Where the largest or smallest element lies."""

from typing import Literal

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import part, size


def index_of_extreme(x: Value, axis: int, mode: Literal["max", "min"], last: bool = False) -> Value:
    """The first such index, or the last. The axis stays, with a size of 1."""
    if last:
        flipped = part(x, axis, -1, -ops.END, step=-1)
        return size(x, axis) - 1 - index_of_extreme(flipped, axis, mode)
    return ops.TopK(x, 1, axis=axis, mode=mode)[1]
