"""Arithmetic, comparisons, logic and casts."""

from collections.abc import Callable
from functools import reduce

from moconv import ops
from moconv.graph import Op, Value
from moconv.lowerings.arithmetic import expm1, log1p, power
from moconv.lowerings.basics import along, cast
from moconv.plugin import Extractors
from moconv_onnx.tensors import element_type

extractor = Extractors()

_UNARY = {
    "Abs": ops.Abs, "Acos": ops.Acos, "Acosh": ops.Acosh, "Asin": ops.Asin, "Asinh": ops.Asinh,
    "Atan": ops.Atan, "Atanh": ops.Atanh, "Ceil": ops.Ceiling, "Cos": ops.Cos, "Cosh": ops.Cosh,
    "Erf": ops.Erf, "Exp": ops.Exp, "Floor": ops.Floor, "HardSwish": ops.HSwish, "IsNaN": ops.IsNaN,
    "Log": ops.Log, "Mish": ops.Mish, "Neg": ops.Negative, "Not": ops.LogicalNot, "Relu": ops.ReLU,
    "Round": ops.Round, "Sigmoid": ops.Sigmoid, "Sign": ops.Sign, "Sin": ops.Sin, "Sinh": ops.Sinh,
    "Softplus": ops.SoftPlus, "Softsign": ops.SoftSign, "Sqrt": ops.Sqrt, "Tan": ops.Tan,
    "Tanh": ops.Tanh,
}  # fmt: skip


_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "Add": ops.Add, "Sub": ops.Subtract, "Mul": ops.Multiply, "Div": ops.Divide, "Pow": power,
    "Equal": ops.Equal, "Greater": ops.Greater, "GreaterOrEqual": ops.GreaterEqual,
    "Less": ops.Less, "LessOrEqual": ops.LessEqual,
    "And": ops.LogicalAnd, "Or": ops.LogicalOr, "Xor": ops.LogicalXor,
}  # fmt: skip


def _add_unary(operator: str, op: Op) -> None:
    extractor(operator)(lambda x: op(x))


def _add_binary(operator: str, apply: Callable[[Value, Value], Value]) -> None:
    @extractor(operator)
    def aligned(a: Value, b: Value, *, broadcast: bool = False, axis: int | None = None) -> Value:
        return apply(a, along(b, axis, a.rank) if broadcast and axis is not None else b)

    extractor(operator, since=7)(lambda a, b: apply(a, b))


for _operator, _op in _UNARY.items():
    _add_unary(_operator, _op)
for _operator, _apply in _BINARY.items():
    _add_binary(_operator, _apply)


extractor("Expm1", since=29)(lambda x: expm1(x))
extractor("Log1p", since=29)(lambda x: log1p(x))


@extractor("Reciprocal")
def reciprocal(x: Value) -> Value:
    return 1 / x


@extractor("Mod", since=10)
def mod(a: Value, b: Value, *, fmod: bool = False) -> Value:
    return ops.Mod(a, b) if fmod else a % b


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
