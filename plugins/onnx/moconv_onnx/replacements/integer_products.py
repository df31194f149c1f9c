"""Products of 8-bit integers are taken in floats, and nearly always cast straight back to them."""

from moconv import ops
from moconv.graph import Node, Value, types
from moconv.lowerings.basics import cast
from moconv.plugin import Pattern, op_replacement, pattern_replacement
from moconv_onnx.own_ops import Whole


@pattern_replacement(
    "onnx.keep-products-real",
    Pattern(ops.Convert, Pattern(Whole, "x", shared=True)),
    run_before=["onnx.lower-whole"],
)
def keep_products_real(node: Node, x: Value) -> Value | None:
    type = node.outputs[0].type
    return cast(x, type) if type.is_float else None


@op_replacement("onnx.lower-whole", Whole, run_before=["lowered"])
def lower_whole(node: Node) -> Value:
    return cast(node.inputs[0], types.i32)
