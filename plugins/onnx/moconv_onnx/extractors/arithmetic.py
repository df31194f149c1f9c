"""Arithmetic, comparisons, logic and casts."""

from collections.abc import Callable
from functools import reduce

from moconv import ops
from moconv.graph import Value
from moconv.lowerings import accurate
from moconv.lowerings.arithmetic import expm1, log1p, power
from moconv.lowerings.basics import along, cast
from moconv.plugin import Extractors
from moconv_onnx.files.tensors import element_type

extractor = Extractors()

_UNARY: dict[str, Callable[[Value], Value]] = {
    "Abs": ops.Abs, "Acos": ops.Acos, "Acosh": ops.Acosh, "Asin": ops.Asin, "Asinh": ops.Asinh,
    "Atan": ops.Atan, "Atanh": ops.Atanh, "Ceil": ops.Ceiling, "Cos": ops.Cos, "Cosh": ops.Cosh,
    "Erf": ops.Erf, "Exp": ops.Exp, "Floor": ops.Floor, "HardSwish": ops.HSwish, "IsNaN": ops.IsNaN,
    "Log": ops.Log, "Mish": ops.Mish, "Neg": ops.Negative, "Not": ops.LogicalNot, "Relu": ops.ReLU,
    "Round": ops.Round, "Sigmoid": ops.Sigmoid, "Sign": ops.Sign, "Sin": ops.Sin, "Sinh": ops.Sinh,
    "Softplus": accurate.softplus, "Softsign": ops.SoftSign, "Sqrt": ops.Sqrt, "Tan": ops.Tan,
    "Tanh": ops.Tanh,
}  # fmt: skip


_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "Add": ops.Add, "Sub": ops.Subtract, "Mul": ops.Multiply, "Div": ops.Divide, "Pow": power,
    "Equal": ops.Equal, "Greater": ops.Greater, "GreaterOrEqual": ops.GreaterEqual,
    "Less": ops.Less, "LessOrEqual": ops.LessEqual,
    "And": ops.LogicalAnd, "Or": ops.LogicalOr, "Xor": ops.LogicalXor,
}  # fmt: skip


@extractor.each(_UNARY)
@extractor.each({"Expm1": expm1, "Log1p": log1p}, since=29)
def unary(formula: Callable[[Value], Value], x: Value) -> Value:
    return formula(x)


@extractor.each(_BINARY)
def binary_at_axis(
    formula: Callable[[Value, Value], Value],
    a: Value,
    b: Value,
    *,
    broadcast: bool = False,
    axis: int | None = None,
) -> Value:
    return formula(a, along(b, axis, a.rank) if broadcast and axis is not None else b)


@extractor.each(_BINARY, since=7)
def binary(formula: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    return formula(a, b)


@extractor("Reciprocal")
def reciprocal(x: Value) -> Value:
    return 1 / x


@extractor("Mod", since=10)
def mod(a: Value, b: Value, *, fmod: bool = False) -> Value:
    return accurate.fmod(a, b) if fmod else accurate.remainder(a, b)


@extractor("Sum")
def sum_(first: Value, *others: Value) -> Value:
    return reduce(ops.Add, others, first)


@extractor("Mean")
def mean(first: Value, *others: Value) -> Value:
    return sum_(first, *others) / (1 + len(others))


@extractor("Max")
def max_(first: Value, *others: Value) -> Value:
    return reduce(ops.Maximum, others, first)


@extractor("Min")
def min_(first: Value, *others: Value) -> Value:
    return reduce(ops.Minimum, others, first)


@extractor("Where", since=9)
def where(condition: Value, x: Value, y: Value) -> Value:
    return ops.Select(condition, x, y)


@extractor("IsInf", since=10)
def is_inf(x: Value, *, detect_negative: bool = True, detect_positive: bool = True) -> Value:
    return ops.IsInf(x, detect_negative=detect_negative, detect_positive=detect_positive)


# `saturate` and `round_mode` concern only 8-bit floats, which are refused.


@extractor("Cast", since=6)
def cast_(x: Value, *, to: int, saturate: bool = True, round_mode: str = "up") -> Value:
    return cast(x, element_type(to))


@extractor("CastLike", since=15)
def cast_like(x: Value, like: Value, *, saturate: bool = True, round_mode: str = "up") -> Value:
    return cast(x, like.type)
