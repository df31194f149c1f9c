"""Branches, from functions that build them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from moconv import ops
from moconv.errors import ConversionError, ShapeError
from moconv.graph import Graph, Value
from moconv.lowerings.basics import require, scalar


def conditional(
    condition: Value,
    operands: Sequence[Value],
    then: Callable[..., Sequence[Value]],
    otherwise: Callable[..., Sequence[Value]],
) -> Sequence[Value]:
    """An If that runs one of two functions on the operands.

    Where the sizes decide the condition and the other branch cannot be built, it is just that one.
    So it is where only one branch fits the operands' shapes. The model fails on the other side.
    """
    condition = scalar(condition)

    def both() -> Sequence[Value]:
        then_body, else_body = Graph.trace(then, operands), Graph.trace(otherwise, operands)
        return ops.If(condition, *operands, then_body=then_body, else_body=else_body)

    if condition.known is None or condition.known.dtype.hasobject:
        return _of_those_that_fit(condition, operands, then, otherwise)
    # Sizes decide the condition. Keep both branches for reshaping, unless the other one is invalid
    # at these sizes or gives another rank.
    if condition.tensor is None:
        with suppress(ConversionError):
            outputs = both()
            if all(value.shape is not None for value in outputs):
                return outputs
    taken, holds = (then, condition) if condition.known else (otherwise, ~condition)
    return [require(value, holds) for value in taken(*operands)]


def _of_those_that_fit(
    condition: Value, operands: Sequence[Value], *branches: Callable[..., Sequence[Value]]
) -> Sequence[Value]:
    bodies: dict[bool, Graph] = {}
    for side, branch in zip((True, False), branches, strict=True):
        try:
            bodies[side] = Graph.trace(branch, operands)
        except ConversionError as error:
            if not _is_of_shapes(error) or not (side or bodies):
                raise
    if len(bodies) == 2:
        return ops.If(condition, *operands, then_body=bodies[True], else_body=bodies[False])
    taken, holds = (branches[0], condition) if True in bodies else (branches[1], ~condition)
    return [require(value, holds) for value in taken(*operands)]


def _is_of_shapes(error: BaseException) -> bool:
    return (
        isinstance(error, ShapeError) if error.__cause__ is None else _is_of_shapes(error.__cause__)
    )
