"""If and Loop. Their bodies read the operands that stay from the graph around them."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Graph, Value, types
from moconv.lowerings.basics import scalar, vector
from moconv_onnx.output.native import Nested, form, long, natives

_NO_LIMIT = 2**63 - 1


@form(ops.If)
def if_(condition: Value, *operands: Value, then_body: Graph, else_body: Graph) -> Sequence[Value]:
    then_branch, else_branch = (
        Nested(body, (), body.outputs, operands, dict(zip(body.inputs, operands, strict=True)))
        for body in (then_body, else_body)
    )
    result_types = [y.type for y in then_body.outputs]
    return natives("If", result_types, condition, then_branch=then_branch, else_branch=else_branch)


@form(ops.Loop)
def loop(
    trips: Value, starts: Value, *operands: Value, body: Graph, carried: int, sliced: int
) -> Sequence[Value]:
    number, states, others = (
        body.inputs[0],
        body.inputs[1 : 1 + carried],
        body.inputs[1 + carried :],
    )
    outer = operands[carried:]
    rows = [ops.Gather(x, vector(number), 0) for x in outer[:sliced]]
    nested = Nested(
        body,
        [number, Value(types.boolean, ()), *states],
        [*body.outputs[: 1 + carried], *(ops.Squeeze(y, [0]) for y in body.outputs[1 + carried :])],
        outer,
        dict(zip(others, [*rows, *outer[sliced:]], strict=True)),
    )
    trips = long(scalar(trips))
    limits = ops.Select(trips < 0, _NO_LIMIT, trips), scalar(starts)
    result_types = [y.type for y in body.outputs[1:]]
    return natives("Loop", result_types, *limits, *operands[:carried], body=nested)
