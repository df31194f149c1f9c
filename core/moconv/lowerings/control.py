"""Control flow, from functions that build its bodies."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Graph, Value, constant, types
from moconv.lowerings.basics import require, scalar, size


def conditional(
    condition: Value,
    operands: Sequence[Value],
    then: Callable[..., Sequence[Value]],
    otherwise: Callable[..., Sequence[Value]],
) -> Sequence[Value]:
    """Run one of two functions on the operands."""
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


def scan(
    step: Callable[[list[Value], list[Value], list[Value]], tuple[list[Value], list[Value]]],
    carried: Sequence[Value],
    sequences: Sequence[Value],
    invariants: Sequence[Value] = (),
) -> tuple[Sequence[Value], Sequence[Value]]:
    """Run a step for each row of the sequences, which must have at least one.

    The step takes the carried values, a row of each sequence, and the invariants. It returns the
    next carried values, of the same shapes, and its results. This returns the last carried values,
    and the results stacked.
    """
    before = [Value(x.type, x.shape) for x in carried]
    rows = [Value(x.type, (1, *x.dims[1:])) for x in sequences]
    kept = [Value(x.type, x.shape, known=x.known) for x in invariants]
    after, results = step(before, [ops.Squeeze(row, [0]) for row in rows], kept)
    for old, new in zip(before, after, strict=True):
        if old.describe() != new.describe():
            raise ConversionError(f"a step turns {old.describe()} into {new.describe()}")
    body = Graph(
        [Value(types.i64, ()), *before, *rows, *kept],
        [constant(True), *after, *(ops.Unsqueeze(result, [0]) for result in results)],
    )
    outputs = ops.Loop(
        size(sequences[0], 0), True, *carried, *sequences, *invariants,
        body=body, carried=len(carried), sliced=len(sequences),
    )  # fmt: skip
    return outputs[: len(carried)], outputs[len(carried) :]
