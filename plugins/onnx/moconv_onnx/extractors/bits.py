"""Operators on the bits of integers."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Tensor, Value, constant, types
from moconv.lowerings.arithmetic import wrap_integer
from moconv.lowerings.basics import cast
from moconv.plugin import Extractors
from moconv_onnx.files.tensors import element_type

extractor = Extractors()

extractor("BitwiseAnd", since=18)(lambda a, b: ops.BitwiseAnd(a, b))
extractor("BitwiseOr", since=18)(lambda a, b: ops.BitwiseOr(a, b))
extractor("BitwiseXor", since=18)(lambda a, b: ops.BitwiseXor(a, b))
extractor("BitwiseNot", since=18)(lambda x: ops.BitwiseNot(x))


@extractor("BitShift", since=11)
def bit_shift(x: Value, counts: Value, *, direction: Literal["LEFT", "RIGHT"]) -> Value:
    """A count that is negative, or the whole width, shifts every bit out."""
    type = x.type
    if type.bits < 32:
        x, counts = cast(x, types.i32), cast(counts, types.i32)
    is_within = (counts >= 0) & (counts < type.bits)
    shift = ops.BitwiseLeftShift if direction == "LEFT" else ops.BitwiseRightShift
    fill = -cast(x < 0, x.type) if direction == "RIGHT" and type.limits[0] else 0
    return wrap_integer(
        ops.Select(is_within, shift(x, ops.Select(is_within, counts, 0)), fill), type
    )


@extractor("BitCast", since=26)
def bit_cast(x: Value, *, to: int) -> Value:
    type = element_type(to)
    if type.bits != x.type.bits:
        raise ConversionError(f"{x.type} and {type} differ in width")
    if x.tensor:
        return constant(Tensor(type, x.tensor.shape, x.tensor.data))
    if type is x.type:
        return x
    if type.is_integer and not x.type.is_float and type.bits < 32:
        return wrap_integer(cast(x, types.i32), type)
    raise ConversionError(f"OpenVINO cannot read the bits of {x.type} as {type}")
