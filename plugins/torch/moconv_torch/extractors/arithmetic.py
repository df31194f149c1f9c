"""Arithmetic, comparisons and logic."""

import sys
from collections.abc import Callable
from functools import partial
from math import inf, log, pi, sqrt
from typing import Literal

from moconv import ops
from moconv.graph import Op, Value, types
from moconv.lowerings.accurate import (
    at_least_f32,
    erfc,
    floor_quotient,
    fmod,
    logarithm,
    remainder,
)
from moconv.lowerings.arithmetic import (
    atan2,
    expm1,
    has_sign_bit,
    hypot,
    is_finite,
    log1p,
    log_add_exp,
    power,
    trunc,
    truncate_divide,
)
from moconv.lowerings.basics import cast
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import (
    Number,
    as_numbers,
    is_scalar,
    promoted,
    result_type,
    typed,
)

extractor = Extractors(by_name=True)

_UNARY: dict[str, Callable[[Value], Value]] = {
    "abs": ops.Abs, "acos": ops.Acos, "acosh": ops.Acosh, "asin": ops.Asin, "asinh": ops.Asinh,
    "atan": ops.Atan, "atanh": ops.Atanh, "ceil": ops.Ceiling, "cos": ops.Cos, "cosh": ops.Cosh,
    "erf": ops.Erf, "exp": ops.Exp, "expm1": expm1, "floor": ops.Floor, "log": ops.Log,
    "log1p": log1p, "logical_not": ops.LogicalNot, "neg": ops.Negative,
    "sin": ops.Sin, "sinh": ops.Sinh, "sqrt": ops.Sqrt, "tan": ops.Tan,
    "trunc": trunc, "erfc": erfc,
    "bitwise_not": lambda x: ~x if x.type is types.boolean else ops.BitwiseNot(x),
    "exp2": lambda x: ops.Power(2, x),
    "log10": lambda x: logarithm(x, 10),
    "log2": lambda x: logarithm(x, 2),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / ops.Sqrt(x),
    "sign": lambda x: x if x.type is types.boolean else ops.Sign(x),
    "square": lambda x: x * x,
    "angle": lambda x: ops.Select(ops.IsNaN(x), x, cast(x < 0, x.type) * pi),
    "deg2rad": lambda x: x * (pi / 180),
    "rad2deg": lambda x: x * (180 / pi),
    "frac": lambda x: x - trunc(x),
    "sinc": lambda x: ops.Select(ops.Equal(x, 0), 1, ops.Sin(x * pi) / (x * pi)),
    "special_entr": lambda x: ops.Select(x < 0, -inf, -times_log(x, ops.Log(x), x)),
    "special_ndtr": lambda x: erfc(x * -sqrt(0.5)) / 2,
}  # fmt: skip
_TESTS: dict[str, Callable[[Value], Value]] = {
    "isinf": ops.IsInf, "isnan": ops.IsNaN, "isfinite": is_finite,
    "isneginf": lambda x: ops.IsInf(x) & (x < 0),
    "isposinf": lambda x: ops.IsInf(x) & (x > 0),
    "signbit": has_sign_bit,
}  # fmt: skip
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "atan2": atan2, "fmod": fmod, "remainder": remainder, "maximum": ops.Maximum,
    "minimum": ops.Minimum, "logical_and": ops.LogicalAnd, "logical_or": ops.LogicalOr,
    "logical_xor": ops.LogicalXor, "bitwise_and": ops.BitwiseAnd, "__and__": ops.BitwiseAnd,
    "bitwise_or": ops.BitwiseOr, "__or__": ops.BitwiseOr, "bitwise_xor": ops.BitwiseXor,
    "__xor__": ops.BitwiseXor, "hypot": hypot, "logaddexp": log_add_exp,
    "copysign": lambda a, b: ops.Select(has_sign_bit(b), -ops.Abs(a), ops.Abs(a)),
    "ldexp": lambda a, b: a * ops.Power(2, b),
    "logaddexp2": lambda a, b: log_add_exp(a * log(2), b * log(2)) / log(2),
    "special_xlog1py": lambda a, b: times_log(a, log1p(b), b),
    "xlogy": lambda a, b: times_log(a, ops.Log(b), b),
}  # fmt: skip
_SCALING: dict[str, Callable[[Value, Value], Value]] = {
    "floor_divide": floor_quotient, "mul": ops.Multiply, "true_divide": ops.Divide,
}  # fmt: skip
_ON_BOOLEANS: dict[object, Op] = {
    ops.Add: ops.LogicalOr, ops.Maximum: ops.LogicalOr, ops.BitwiseOr: ops.LogicalOr,
    ops.Multiply: ops.LogicalAnd, ops.Minimum: ops.LogicalAnd, ops.BitwiseAnd: ops.LogicalAnd,
    ops.BitwiseXor: ops.LogicalXor,
}  # fmt: skip
_LARGEST = {
    types.f16: 65504.0, types.bf16: (2 - 2**-7) * 2**127, types.f32: types.LARGEST_F32,
    types.f64: sys.float_info.max,
}  # fmt: skip
COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "eq": ops.Equal, "ge": ops.GreaterEqual, "gt": ops.Greater, "le": ops.LessEqual, "lt": ops.Less,
    "ne": lambda a, b: ~ops.Equal(a, b),
}  # fmt: skip


def combined(
    apply: Callable[[Value, Value], Value], a: Number, b: Number, node: SourceNode
) -> Value:
    """In the result's type."""
    type = result_type(node)
    if type is types.boolean:
        apply = _ON_BOOLEANS.get(apply, apply)
    return apply(typed(a, type), typed(b, type))


def times_log(x: Value, logarithm: Value, of: Value) -> Value:
    """A factor of 0 wins over any logarithm but that of NaN."""
    return ops.Select(ops.Equal(x, 0) & ~ops.IsNaN(of), 0, x * logarithm)


@extractor.each(_UNARY, prefix="aten.")
def unary(formula: Callable[[Value], Value], x: Value, node: SourceNode) -> Value:
    return formula(cast(x, result_type(node)))


@extractor.each(_TESTS, prefix="aten.")
def classify(formula: Callable[[Value], Value], x: Value) -> Value:
    return formula(x if x.type.is_float else cast(x, types.f32))


@extractor.each(_BINARY, prefix="aten.")
def binary(
    formula: Callable[[Value, Value], Value], x: Number, other: Number, node: SourceNode
) -> Value:
    return combined(formula, x, other, node)


@extractor.each(_SCALING, prefix="aten.")
def scale(
    formula: Callable[[Value, Value], Value], x: Number, other: Number, node: SourceNode
) -> Value:
    """A scalar factor or divisor of 16-bit floats keeps its 32 bits, unlike a scalar term."""
    type = result_type(node)
    if type.is_float and type.bits < 32 and is_scalar(other):
        return formula(at_least_f32(typed(x, type)), typed(other, types.f32))
    return combined(formula, x, other, node)


@extractor.each(COMPARISONS, prefix="aten.")
def compare(formula: Callable[[Value, Value], Value], x: Value, other: Number) -> Value:
    return formula(*promoted(x, other))


def _times(x: Number, alpha: Number, node: SourceNode) -> Number:
    return x if alpha == 1 else combined(ops.Multiply, x, alpha, node)


@extractor("aten.add")
def add(x: Value, other: Number, node: SourceNode, alpha: Number = 1) -> Value:
    return combined(ops.Add, x, _times(other, alpha, node), node)


@extractor("aten.sub")
def sub(x: Number, other: Number, node: SourceNode, alpha: Number = 1) -> Value:
    return combined(ops.Subtract, x, _times(other, alpha, node), node)


@extractor("aten.rsub")
def rsub(x: Value, other: Number, node: SourceNode, alpha: Number = 1) -> Value:
    return sub(other, x, node, alpha)


@extractor("aten.div")
def div(
    x: Value, other: Number, node: SourceNode, rounding_mode: Literal["", "floor", "trunc"] = ""
) -> Value:
    divide = {"floor": floor_quotient, "trunc": truncate_divide}.get(rounding_mode, ops.Divide)
    return scale(divide, x, other, node)


@extractor("aten.pow", "aten.float_power")
def pow_(x: Number, exponent: Number, node: SourceNode) -> Value:
    y = combined(power, x, exponent, node)
    if y.type.is_integer and isinstance(exponent, Value):  # runtimes leave 0 ** -1 undefined
        return ops.Select(ops.Equal(typed(x, y.type), 0) & (cast(exponent, types.i64) < 0), 0, y)
    return y


@extractor("aten.addcmul")
def addcmul(x: Value, tensor1: Value, tensor2: Value, node: SourceNode, value: Number = 1) -> Value:
    base, a, b = (at_least_f32(cast(y, result_type(node))) for y in (x, tensor1, tensor2))
    return base + (a if value == 1 else a * typed(value, a.type)) * b


@extractor("aten.addcdiv")
def addcdiv(x: Value, tensor1: Value, tensor2: Value, node: SourceNode, value: Number = 1) -> Value:
    base, a, b = (at_least_f32(cast(y, result_type(node))) for y in (x, tensor1, tensor2))
    return base + a * typed(value, a.type) / b


@extractor.each({"aten.fmax": ops.Maximum, "aten.fmin": ops.Minimum})
def extreme_number(op: Op, x: Value, other: Value) -> Value:
    a, b = promoted(x, other)
    return (
        ops.Select(ops.IsNaN(a), b, ops.Select(ops.IsNaN(b), a, op(a, b)))
        if a.type.is_float
        else op(a, b)
    )


@extractor("aten.heaviside")
def heaviside(x: Value, values: Value) -> Value:
    return ops.Select(ops.Equal(as_numbers(x), 0), values, cast(as_numbers(x) > 0, x.type))


@extractor("aten.isclose")
def isclose(
    x: Value, other: Value, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Value:
    a, b = (y if y.type.is_float else cast(y, types.f32) for y in (x, other))
    gap = ops.Abs(a - b)
    is_close = ops.Equal(*promoted(x, other)) | (is_finite(gap) & (gap <= ops.Abs(b * rtol) + atol))
    return is_close | (ops.IsNaN(a) & ops.IsNaN(b)) if equal_nan else is_close


@extractor("aten.logit")
def logit(x: Value, node: SourceNode, eps: float = -1) -> Value:
    x = at_least_f32(cast(x, result_type(node)))
    x = x if eps < 0 else ops.Select(x < eps, eps, ops.Select(x > 1 - eps, 1 - eps, x))
    return ops.Log(x / (1 - x))


@extractor("aten.round")
def round_(x: Value, decimals: int = 0) -> Value:
    if not decimals:
        return ops.Round(x)
    x, scale = at_least_f32(x), 10.0 ** abs(decimals)
    return ops.Round(x * scale) / scale if decimals > 0 else ops.Round(x / scale) * scale


@extractor("aten.lerp")
def lerp(x: Value, end: Value, weight: Number) -> Value:
    x, end = at_least_f32(x), at_least_f32(end)
    return x + typed(weight, x.type) * (end - x)


@extractor("aten.clamp", "aten.clamp_max", "aten.clamp_min", "aten.clip")
def clamp(
    x: Value, node: SourceNode, min: Number | None = None, max: Number | None = None
) -> Value:
    x = cast(x, result_type(node))
    if (
        x.type.is_float
        and isinstance(min, int | float)
        and isinstance(max, int | float)
        and min <= max
    ):
        return ops.Clamp(x, min=float(min), max=float(max))
    x = x if min is None else combined(ops.Maximum, x, min, node)
    return x if max is None else combined(ops.Minimum, x, max, node)


@extractor("aten.where")
def where(condition: Value, x: Number, other: Number, node: SourceNode) -> Value:
    return combined(partial(ops.Select, cast(condition, types.boolean)), x, other, node)


@extractor("aten.masked_fill")
def masked_fill(x: Value, mask: Value, value: Number, node: SourceNode) -> Value:
    return where(mask, value, x, node)


@extractor("aten.nan_to_num")
def nan_to_num(
    x: Value, nan: float = 0, posinf: float | None = None, neginf: float | None = None
) -> Value:
    if not x.type.is_float:
        return x
    largest = _LARGEST[x.type]
    ends = (
        typed(default if end is None else end, x.type)
        for end, default in ((posinf, largest), (neginf, -largest))
    )
    return ops.Select(ops.IsNaN(x), nan, ops.Select(ops.IsInf(x), ops.Select(x > 0, *ends), x))
