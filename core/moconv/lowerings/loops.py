"""Loops, from functions that build one step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Graph, Operand, Range, Shape, Value, constant, types
from moconv.graph.dims import may_equal
from moconv.lowerings.basics import scalar, size


class Step(NamedTuple):
    """What one iteration gives: the next carried values, its results, and whether to go on."""

    carried: Sequence[Value]
    results: Sequence[Value] = ()
    """They are stacked along a new first axis."""
    goes_on: Value | None = None


StepFunction: TypeAlias = Callable[[Value, Sequence[Value], Sequence[Value]], Step]
"""Takes the iteration's number, the carried values and the invariants."""


def trace_loop(step: StepFunction, initial: Sequence[Value], invariants: Sequence[Value]) -> Graph:
    """A body for Loop. A carried size that may change is widened, and the step traced again."""
    shapes = [x.shape for x in initial]
    while True:
        number = Value(types.i64, ())
        before = [Value(x.type, shape) for x, shape in zip(initial, shapes, strict=True)]
        kept = [Value(x.type, x.shape, known=x.known) for x in invariants]
        after, results, goes_on = step(number, before, kept)
        widened = list(map(_covering, initial, before, after))
        if widened == shapes:
            goes_on = constant(True) if goes_on is None else scalar(goes_on)
            rows = [ops.Unsqueeze(result, [0]) for result in results]
            return Graph([number, *before, *kept], [goes_on, *after, *rows])
        shapes = widened


def _covering(first: Value, before: Value, after: Value) -> Shape:
    if before.type is not after.type or before.rank != after.rank:
        raise ConversionError(f"an iteration turns {before.describe()} into {after.describe()}")
    triples = zip(first.dims, before.dims, after.dims, strict=True)
    return tuple(Range() if start == old != new else old for start, old, new in triples)


def loop(
    body: Graph,
    initial: Sequence[Value],
    invariants: Sequence[Value],
    trips: Operand = -1,
    starts: Operand = True,
) -> tuple[Sequence[Value], Sequence[Value]]:
    """A Loop of a body from `trace_loop`: the last carried values, and the stacked results.

    It runs at most `trips` times, or without limit for -1. After no iteration, the stacked results
    mean nothing.
    """
    count = len(initial)
    outputs = ops.Loop(trips, starts, *initial, *invariants, body=body, carried=count, sliced=0)
    return outputs[:count], outputs[count:]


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
    if any(x.rank == 0 or x.dims[0] == 0 for x in sequences):
        raise ConversionError("it has no steps to iterate over")
    before = [Value(x.type, x.shape) for x in carried]
    rows = [Value(x.type, (1, *x.dims[1:])) for x in sequences]
    kept = [Value(x.type, x.shape, known=x.known) for x in invariants]
    after, results = step(before, [ops.Squeeze(row, [0]) for row in rows], kept)
    for old, new in zip(before, after, strict=True):
        is_alike = old.type is new.type and old.rank == new.rank
        if not is_alike or not all(map(may_equal, old.dims, new.dims)):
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
