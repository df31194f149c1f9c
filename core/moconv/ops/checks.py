"""What shape rules ask of their inputs."""

from moconv.errors import ConversionError, UnknownRankError
from moconv.graph import Dim, Dims, Value
from moconv.graph.dims import format_shape, may_equal, normal_axes, static


def known_axes(axes: Value, rank: int) -> tuple[int, ...]:
    """The axes that a value lists. If the data decides them, the result's rank is unknown."""
    listed = static(axes.elements())
    if listed is None:
        raise UnknownRankError
    return normal_axes(listed, rank)


def rank_without(x: Value, axes: Value) -> int:
    if (count := len(axes.elements())) > x.rank:
        raise ConversionError(f"cannot take {count} axes from {x.describe()}")
    return x.rank - count


def of_rank(x: Value, rank: int, what: str) -> Dims:
    if x.rank != rank:
        raise ConversionError(f"{what} must have {rank} axes, but is {x.describe()}")
    return x.dims


def check_dims(x: Value, expected: Dims, what: str) -> None:
    if x.rank != len(expected) or not all(map(may_equal, x.dims, expected)):
        raise ConversionError(
            f"the {what} must be {format_shape(expected)}, not {format_shape(x.shape)}"
        )


def channels_first(x: Value) -> tuple[Dim, Dim, Dims]:
    """The batch size, the channels and the spatial sizes."""
    if x.rank < 3:
        raise ConversionError(f"expected batch, channel and spatial axes, not {x.describe()}")
    return x.dims[0], x.dims[1], x.dims[2:]


def check_indices(indices: Value) -> None:
    if not indices.type.is_integer:
        raise ConversionError(f"indices must be integers, not {indices.type}")
