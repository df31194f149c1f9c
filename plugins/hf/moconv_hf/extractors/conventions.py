"""What the extractors share."""

from moconv import ConversionError
from moconv.graph import Value


def fixed_size(x: Value, axis: int) -> int:
    """A size that the config gives, such as the number of heads."""
    if not isinstance(size := x.dims[axis], int):
        raise ConversionError(f"it needs a fixed size on axis {axis} of {x.describe()}")
    return size
