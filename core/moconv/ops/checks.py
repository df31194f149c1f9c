"""What shape rules ask of their inputs."""

from moconv.errors import ConversionError, ShapeError, UnknownRankError
from moconv.graph import Dim, Dims, Value
from moconv.graph.dims import format_shape, may_equal, normal_axes, static


def known_axes(axes: Value, rank: int) -> tuple[int, ...]:
    """The axes that a value lists. If the data decides them, the result's rank is unknown."""
    listed = static(axes.elements())
    if listed is None:
        raise UnknownRankError
    return normal_axes(listed, rank)


def rank_without(x: Value, axes: Value) -> int:
    """The rank of x once it has lost the axes that a vector lists, even unknown ones."""
    if (count := len(axes.elements())) > x.rank:
        raise ConversionError(f"cannot take {count} axes from {x.describe()}")
    return x.rank - count


def of_rank(x: Value, rank: int, what: str) -> Dims:
    """The sizes of x, which is refused as `what` unless it has this rank."""
    if x.rank != rank:
        raise ShapeError(f"{what} must have {rank} axes, but is {x.describe()}")
    return x.dims


def check_dims(x: Value, expected: Dims, what: str) -> None:
    """Refuses x as `what` unless its sizes may be the expected ones."""
    if x.rank != len(expected) or not all(map(may_equal, x.dims, expected)):
        raise ShapeError(
            f"the {what} must be {format_shape(expected)}, not {format_shape(x.shape)}"
        )


def batch_channels_spatial(x: Value) -> tuple[Dim, Dim, Dims]:
    """The batch size, the channels and the spatial sizes of a channels-first tensor."""
    if x.rank < 3:
        raise ConversionError(f"expected batch, channel and spatial axes, not {x.describe()}")
    return x.dims[0], x.dims[1], x.dims[2:]


def check_indices(indices: Value) -> None:
    """Refuses indices that are not integers."""
    if not indices.type.is_integer:
        raise ConversionError(f"indices must be integers, not {indices.type}")
