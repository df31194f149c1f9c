"""Conditions that a model checks as it runs. Each output format has its own way to fail."""

from moconv.errors import ConversionError
from moconv.graph import Shape, Value, op
from moconv.graph.types import boolean


@op()
def Require(x: Value, condition: Value) -> Shape:
    """x, where the model fails unless every element of the condition is true."""
    if condition.type is not boolean:
        raise ConversionError(f"the condition must be boolean, not {condition.type}")
    if condition.known is not None and any(flag == 0 for flag in condition.known.flat):
        raise ConversionError("it does not hold at these sizes")
    return x.shape
