"""Ops that work on each element alone."""

from functools import partial
from math import ceil, floor

from moconv import ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.basics import along, cast
from moconv_onnx.output.native import FORMS, form, long, native, real, wide

_OF_REALS = {
    ops.Acos: "Acos", ops.Acosh: "Acosh", ops.Asin: "Asin", ops.Asinh: "Asinh", ops.Atan: "Atan",
    ops.Atanh: "Atanh", ops.Cos: "Cos", ops.Cosh: "Cosh", ops.Erf: "Erf", ops.Exp: "Exp",
    ops.HSwish: "HardSwish", ops.Log: "Log", ops.Mish: "Mish", ops.Sigmoid: "Sigmoid",
    ops.Sin: "Sin", ops.Sinh: "Sinh", ops.SoftPlus: "Softplus", ops.SoftSign: "Softsign",
    ops.Sqrt: "Sqrt", ops.Tan: "Tan", ops.Tanh: "Tanh",
}  # fmt: skip
_OF_NUMBERS = {
    ops.Abs: "Abs", ops.Add: "Add", ops.BitwiseAnd: "BitwiseAnd", ops.BitwiseOr: "BitwiseOr",
    ops.BitwiseXor: "BitwiseXor", ops.Divide: "Div", ops.Maximum: "Max", ops.Minimum: "Min",
    ops.Multiply: "Mul", ops.Power: "Pow", ops.Sign: "Sign", ops.Subtract: "Sub",
}  # fmt: skip
_COMPARING = {
    ops.Equal: "Equal", ops.Greater: "Greater", ops.GreaterEqual: "GreaterOrEqual",
    ops.Less: "Less", ops.LessEqual: "LessOrEqual",
}  # fmt: skip
_LOGICAL = {
    ops.LogicalAnd: "And",
    ops.LogicalNot: "Not",
    ops.LogicalOr: "Or",
    ops.LogicalXor: "Xor",
}
_ROUNDING = {ops.Ceiling: "Ceil", ops.Floor: "Floor", ops.Round: "Round"}


def _of_reals(operator: str, x: Value) -> Value:
    return native(operator, real(x))


def _of_numbers(operator: str, *operands: Value) -> Value:
    return native(operator, *map(wide, operands))


def _comparing(operator: str, a: Value, b: Value) -> Value:
    return native(operator, wide(a), wide(b), type=types.boolean)


def _logical(operator: str, *operands: Value) -> Value:
    return native(operator, *(cast(x, types.boolean) for x in operands))


def _rounding(operator: str, x: Value) -> Value:
    return native(operator, wide(x)) if x.type.is_float else x


for _operators, _form in (
    (_OF_REALS, _of_reals), (_OF_NUMBERS, _of_numbers), (_COMPARING, _comparing),
    (_LOGICAL, _logical), (_ROUNDING, _rounding),
):  # fmt: skip
    FORMS.update({op: partial(_form, operator) for op, operator in _operators.items()})


@form(ops.Convert)
def convert(x: Value, *, destination_type: ElementType) -> Value:
    return native("Cast", x, type=destination_type, to=destination_type)


@form(ops.Select)
def select(condition: Value, then: Value, otherwise: Value) -> Value:
    then, otherwise = (long(x) if x.type is types.u64 else wide(x) for x in (then, otherwise))
    return native("Where", condition, then, otherwise, type=then.type)


@form(ops.Negative)
def negative(x: Value) -> Value:
    return 0 - x if x.type is types.u64 else native("Neg", wide(x))


@form(ops.ReLU)
def relu(x: Value) -> Value:
    return native("Relu", wide(x)) if x.type.is_float else ops.Maximum(x, 0)


@form(ops.Mod)
def mod(a: Value, b: Value) -> Value:
    """onnxruntime would take integers through floats."""
    return native("Mod", wide(a), wide(b), fmod=1) if a.type.is_float else a - a / b * b


@form(ops.FloorMod)
def floor_mod(a: Value, b: Value) -> Value:
    if not a.type.is_float:
        return native("Mod", wide(a), wide(b))
    rest = ops.Mod(a, b)
    return ops.Select(ops.Sign(rest) * ops.Sign(b) < 0, rest + b, rest)


@form(ops.BitwiseNot)
def bitwise_not(x: Value) -> Value:
    return ~x if x.type is types.boolean else native("BitwiseNot", wide(x))


@form(ops.BitwiseLeftShift)
def left_shift(x: Value, count: Value) -> Value:
    return native("BitShift", cast(x, types.u64), cast(count, types.u64), direction="LEFT")


@form(ops.BitwiseRightShift)
def right_shift(x: Value, count: Value) -> Value:
    """ONNX shifts only unsigned numbers, so a negative one is inverted before and after."""
    sign = cast(0 - cast(x < 0, types.i64), types.u64)
    bits = ops.BitwiseXor(cast(x, types.u64), sign)
    shifted = native("BitShift", bits, cast(count, types.u64), direction="RIGHT")
    return native("BitwiseXor", shifted, sign)


@form(ops.Clamp)
def clamp(x: Value, *, min: float, max: float) -> Value:
    x = wide(x)
    if x.type.is_integer:
        low, high = x.type.limits
        min, max = ceil(min) if min > low else low, floor(max) if max < high else high
    return native("Clip", x, constant(min, x.type), constant(max, x.type))


@form(ops.Elu)
def elu(x: Value, *, alpha: float) -> Value:
    return native("Elu", real(x), alpha=float(alpha))


@form(ops.Gelu)
def gelu(x: Value, *, approximation_mode: str) -> Value:
    return native("Gelu", real(x), approximate="tanh" if approximation_mode == "TANH" else "none")


@form(ops.IsNaN)
def is_nan(x: Value) -> Value:
    return native("IsNaN", real(x), type=types.boolean)


@form(ops.IsInf)
def is_inf(x: Value, **signs: bool) -> Value:
    return native("IsInf", real(x), type=types.boolean, shape=None, **signs)


@form(ops.PReLU)
def prelu(x: Value, slope: Value) -> Value:
    if slope.rank == 1 and x.rank > 2:
        slope = along(slope, 1, x.rank)
    if not x.type.is_float:
        return ops.Select(x < 0, x * slope, x)
    if slope.known is not None and slope.known.size == 1 and x.type is types.f32:
        return native("LeakyRelu", x, alpha=slope.known.item())
    return native("PRelu", wide(x), wide(slope))
