"""Ops that run nested graphs."""

from moconv.errors import ConversionError
from moconv.graph import Graph, Outputs, Value, multi_op
from moconv.graph.dims import either
from moconv.graph.types import boolean


@multi_op(opset="opset8")
def If(condition: Value, *operands: Value, then_body: Graph, else_body: Graph) -> Outputs:
    """Both bodies take all of the operands."""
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
