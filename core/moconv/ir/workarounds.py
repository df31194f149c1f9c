"""Forms that OpenVINO's CPU runtime computes correctly, for ops that it would get wrong."""

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Node, Op, Value, types
from moconv.lowerings.basics import cast
from moconv.plugin import op_replacement

_ARITHMETIC = (ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.Negative)


@op_replacement("ir.lrn-bias", ops.LRN, target="ir")
def lrn_bias(node: Node) -> Value | None:
    """The runtime cuts the bias to an integer, so factor it out."""
    alpha, beta, bias = (node.attributes[name] for name in ("alpha", "beta", "bias"))
    if bias == 1:
        return None
    if bias <= 0:
        raise ConversionError(f"a bias of {bias} is not supported")
    unbiased = ops.LRN(*node.inputs, **node.attributes | {"alpha": alpha / bias, "bias": 1.0})
    return ops.Multiply(unbiased, bias**-beta)


@op_replacement("ir.narrow-integers", *_ARITHMETIC, target="ir")
def narrow_integers(node: Node) -> Value | None:
    """On 8 and 16 bits the runtime saturates where it should wrap, and rounds quotients."""
    type = node.outputs[0].type
    if not type.is_integer or type.bits >= 32:
        return None
    assert isinstance(node.op, Op)
    wide = node.op(*(cast(x, types.i32) for x in node.inputs))
    lowest = -(2 ** (type.bits - 1)) if type in (types.i8, types.i16) else 0
    return cast((wide - lowest) % 2**type.bits + lowest, type)


@op_replacement("ir.wide-constants", *_ARITHMETIC, ops.Mod, ops.FloorMod, target="ir")
def wide_constants(node: Node) -> None:
    """The runtime computes 64-bit integers in 32 bits, and no other form makes up for that."""
    for value in node.inputs:
        if value.tensor and value.type in (types.i64, types.u32, types.u64):
            array = value.tensor.read()
            if array.size and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**31:
                raise ConversionError(
                    "it computes with a constant beyond 32 bits, which OpenVINO would cut short. "
                    "Cut this part away with --input or --output."
                )


ALL = [lrn_bias, narrow_integers, wide_constants]
