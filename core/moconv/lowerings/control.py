"""Branches, from functions that build them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from moconv import ops
from moconv.errors import ConversionError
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
    """
    condition = scalar(condition)

    def both() -> Sequence[Value]:
        then_body, else_body = Graph.trace(then, operands), Graph.trace(otherwise, operands)
        return ops.If(condition, *operands, then_body=then_body, else_body=else_body)

    if condition.known is None or condition.known.dtype.hasobject:
        return both()
    # Sizes decide the condition. Keep both branches for reshaping, unless the other one is invalid
    # at these sizes or gives another rank.
    if condition.tensor is None:
        with suppress(ConversionError):
            outputs = both()
            if all(value.shape is not None for value in outputs):
                return outputs
    taken, holds = (then, condition) if condition.known else (otherwise, ~condition)
    return [require(value, holds) for value in taken(*operands)]
