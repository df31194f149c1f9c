"""Running results along an axis, for the operations that the runtime has no op for."""

from collections.abc import Callable

from moconv import ops
from moconv.graph import Value, constant
from moconv.lowerings.basics import (
    as_three_axes,
    flip,
    full,
    move_axis,
    shape_of,
    sizes,
)
from moconv.lowerings.loops import scan


def accumulate(
    combine: Callable[[Value, Value], Value],
    identity: float,
    x: Value,
    axis: Value | int,
    exclusive: bool = False,
    reverse: bool = False,
) -> Value:
    """As CumSum, with another way to combine. The axis may be known only as the model runs."""

    def step(
        before: list[Value], row: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        after = [combine(before[0], row[0])]
        return after, before if exclusive else after

    rows = move_axis(as_three_axes(x, constant(axis) if isinstance(axis, int) else axis), 1, 0)
    first = full(sizes(rows, [1, 2]), identity, x.type)
    _, (y,) = scan(step, [first], [flip(rows, 0) if reverse else rows])
    return ops.Reshape(move_axis(flip(y, 0) if reverse else y, 0, 1), shape_of(x))
