"""Small building blocks for extractors and lowerings."""

from collections.abc import Iterable, Sequence
from functools import reduce

from moconv import ops
from moconv.graph import ElementType, Operand, Value, constant, types
from moconv.graph.dims import normal_axis


def cast(x: Value, type: ElementType) -> Value:
    """x in another element type, or x itself if it has that type."""
    return x if x.type is type else ops.Convert(x, destination_type=type)


def shape_of(x: Value) -> Value:
    """The sizes of all axes, as a vector."""
    if x.producer and x.producer.op is ops.ShapeOf and isinstance(rank := x.dims[0], int):
        return constant([rank])  # reshaping a model changes sizes, never ranks
    return ops.ShapeOf(x)


def size(x: Value, axis: int) -> Value:
    """The size of one axis, as a scalar."""
    return ops.Gather(shape_of(x), normal_axis(axis, x.rank), 0)


def sizes(x: Value, axes: Iterable[int]) -> Value:
    """The sizes of some axes, as a vector."""
    chosen = [normal_axis(axis, x.rank) for axis in axes]
    return ops.Gather(shape_of(x), chosen, 0) if chosen else constant([], types.i64)


def element_count(shape: Value) -> Value:
    """The product of a vector of sizes, as a scalar."""
    return constant(1) if shape.shape == (0,) else ops.ReduceProd(shape, [0])


def scalar(x: Value) -> Value:
    """A tensor of one element, without its axes."""
    return x if x.shape == () else ops.Reshape(x, [])


def flatten(x: Value) -> Value:
    """x as a matrix: the first axis, and all the others as one."""
    return ops.Reshape(x, [0, -1], special_zero=True)


def merge_axes(x: Value, first: int, last: int) -> Value:
    """x with the axes from `first` to `last`, both included, as one."""
    first, last = (normal_axis(axis, max(x.rank, 1)) for axis in (first, last))
    return ops.Reshape(
        x, vector(*[0] * first, -1, sizes(x, range(last + 1, x.rank))), special_zero=True
    )


def vector(*parts: Value | int) -> Value:
    """Integers, scalars and vectors joined into one vector, such as a shape."""
    values = [
        constant([part]) if isinstance(part, int) else cast(part, types.i64) for part in parts
    ]
    values = [value if value.rank else ops.Unsqueeze(value, [0]) for value in values]
    return concat([value for value in values if value.shape != (0,)] or [constant([])], 0)


def broadcast_shapes(shapes: Sequence[Value], rank: int) -> Value:
    """The shape of this rank that tensors of these shapes broadcast to."""
    padded = (vector(*[1] * (rank - len(shape.elements())), shape) for shape in shapes)
    return reduce(lambda a, b: ops.Select(ops.Equal(a, 1), b, a), padded)


def concat(parts: Sequence[Value], axis: int) -> Value:
    """The parts joined along an axis that they have."""
    return parts[0] if len(parts) == 1 else ops.Concat(*parts, axis=axis)


def stack(parts: Iterable[Value], axis: int) -> Value:
    """The parts joined along a new axis."""
    return concat([ops.Unsqueeze(x, [axis]) for x in parts], axis)


def flat_indices(shape: Value) -> Value:
    """A tensor of this shape whose elements count from 0, in row-major order."""
    return ops.Reshape(arange(element_count(shape)), shape)


def arange(count: Operand, type: ElementType = types.i64) -> Value:
    """The vector 0, 1, ..., count - 1."""
    return cast(ops.Range(0, count, 1, output_type=types.i64), type)


def full(shape: Operand, fill: float, type: ElementType) -> Value:
    """A tensor of this shape and type, whose elements are all `fill`."""
    return ops.Broadcast(constant(fill, type), shape, mode="numpy")


def transpose(x: Value, order: Sequence[int]) -> Value:
    """x with its axes in this order, or x itself if they are in it."""
    return x if list(order) == list(range(x.rank)) else ops.Transpose(x, list(order))


def move_axis(x: Value, source: int, destination: int) -> Value:
    """x with one axis moved to another place, and the others in their order."""
    order = list(range(x.rank))
    order.insert(normal_axis(destination, x.rank), order.pop(source))
    return transpose(x, order)


def swap_axes(x: Value, first: int, second: int) -> Value:
    """x with two axes exchanged."""
    a, b = normal_axis(first, x.rank), normal_axis(second, x.rank)
    return transpose(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.rank)])


def unsqueeze(x: Value, axes: Iterable[int]) -> Value:
    """x with new axes of size 1 at these places of the result. There may be none."""
    return ops.Unsqueeze(x, listed) if (listed := list(axes)) else x


def squeeze_all(x: Value, among: Sequence[int] | None = None) -> Value:
    """x without its axes of size 1, of all axes or `among` some.

    The rank hangs on which sizes are 1, so the model fails where one of the others becomes 1.
    """
    axes = range(x.rank) if among is None else among
    ones = [axis for axis in axes if x.dims[axis] == 1]
    kept = [axis for axis in axes if x.dims[axis] != 1]
    y = ops.Squeeze(x, ones) if ones else x
    return require(y, ~ops.Equal(sizes(x, kept), 1)) if kept else y


def as_three_axes(x: Value, axis: Value) -> Value:
    """x reshaped to [before, axis, after], for an axis that may be known only as the model runs."""
    at = cast(scalar(axis), types.i64) % x.rank
    places, shape = arange(x.rank), shape_of(x)
    groups = places < at, ops.Equal(places, at), places > at
    return ops.Reshape(x, vector(*(element_count(ops.Select(g, shape, 1)) for g in groups)))


def along(x: Value, axis: int, rank: int) -> Value:
    """x with trailing axes of size 1, so that it starts at `axis` in a broadcast to `rank`."""
    return unsqueeze(x, range(x.rank, rank - normal_axis(axis, rank)))


def per_channel(x: Value, rank: int) -> Value:
    """A vector as [1, channels, 1, ...]."""
    return ops.Reshape(x, [1, -1, *[1] * (rank - 2)])


def slice_axis(
    x: Value, axis: int, start: Value | int, stop: Value | int = ops.END, step: int = 1
) -> Value:
    """x[start:stop:step] along one axis."""
    return ops.Slice(x, vector(start), vector(stop), [step], [axis])


def flip(x: Value, axis: int) -> Value:
    """x with the elements along an axis in reverse order."""
    return slice_axis(x, axis, -1, -ops.END, -1)


def pad_axis(
    x: Value, axis: int, before: Value | int, after: Value | int, fill: float = 0
) -> Value:
    """x with cells of `fill` before and after it along one axis. A negative count crops."""
    axis = normal_axis(axis, x.rank)
    begin, end = (vector(*[0] * axis, pad, *[0] * (x.rank - axis - 1)) for pad in (before, after))
    return ops.Pad(x, begin, end, fill, pad_mode="constant")


def is_known_false(condition: Value) -> bool:
    """Whether a scalar is false at the declared sizes."""
    return condition.known is not None and condition.known.dtype == bool and not condition.known


def is_known_true(condition: Value) -> bool:
    """Whether every element is true at the declared sizes."""
    known = condition.known
    return known is not None and known.dtype == bool and bool(known.all())


def require(x: Value, condition: Value) -> Value:
    """x, where the model fails unless the condition holds everywhere.

    A lowering that is right only at the declared sizes pins them with this, so that reshaping the
    model fails loudly.
    """
    if condition.tensor and condition.array("the condition").all():
        return x
    y = ops.Require(x, condition)
    y.known = x.known
    return y
