"""Ops that run nested graphs."""

from moconv.errors import ConversionError
from moconv.graph import Graph, Outputs, Range, Value, multi_op
from moconv.graph.dims import bounds, either
from moconv.graph.types import boolean


@multi_op(opset="opset8")
def If(condition: Value, *operands: Value, then_body: Graph, else_body: Graph) -> Outputs:
    """The outputs of one of two bodies, as a boolean chooses. Both take all of the operands."""
    if condition.type is not boolean:
        raise ConversionError(f"the condition must be boolean, not {condition.type}")
    if [x.type for x in then_body.outputs] != [x.type for x in else_body.outputs]:
        raise ConversionError("the branches' outputs differ in number or in type")
    return [
        (a.type, None)
        if a.shape is None or b.shape is None or a.rank != b.rank
        else (a.type, tuple(map(either, a.shape, b.shape)))
        for a, b in zip(then_body.outputs, else_body.outputs, strict=True)
    ]


@multi_op(opset="opset5")
def Loop(
    trip_count: Value, condition: Value, *operands: Value, body: Graph, carried: int, sliced: int
) -> Outputs:
    """Runs a body up to `trip_count` times, for as long as the condition holds.

    The operands are the first `carried` values, then `sliced` ones, then ones that stay.

    The body takes the iteration's number and the operands, the sliced ones a row at a time. It
    gives whether to go on, the next carried values, and single rows. The outputs are the last
    carried values, and those rows joined. A trip count of -1 sets no limit.
    """
    lasts, rows = body.inputs[1 : 1 + carried], body.outputs[1 + carried :]
    (count,) = trip_count.elements()
    runs_through = all(x.tensor and x.tensor.read().all() for x in (condition, body.outputs[0]))
    if not runs_through or bounds(count)[0] < 0:
        count = Range()
    return [(x.type, x.shape) for x in lasts] + [
        (x.type, None if x.shape is None else (count, *x.dims[1:])) for x in rows
    ]
