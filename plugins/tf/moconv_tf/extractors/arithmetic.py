"""Arithmetic, comparisons, logic and casts."""

from collections.abc import Callable
from functools import reduce
from typing import Literal

from moconv import ops
from moconv.graph import ElementType, Value
from moconv.lowerings.accurate import erfc, fmod, remainder, softplus
from moconv.lowerings.arithmetic import (
    atan2,
    expm1,
    floor_divide,
    is_finite,
    log1p,
    power,
    truncate_divide,
)
from moconv.lowerings.basics import along, cast, per_channel
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()


def _unless_zero(test: Value, result: Value) -> Value:
    return ops.Select(ops.Equal(test, 0), 0, result)


_UNARY: dict[str, Callable[[Value], Value]] = {
    "Abs": ops.Abs, "Acos": ops.Acos, "Acosh": ops.Acosh, "Asin": ops.Asin, "Asinh": ops.Asinh,
    "Atan": ops.Atan, "Atanh": ops.Atanh, "Ceil": ops.Ceiling, "Cos": ops.Cos, "Cosh": ops.Cosh,
    "Erf": ops.Erf, "Exp": ops.Exp, "Floor": ops.Floor, "IsInf": ops.IsInf, "IsNan": ops.IsNaN,
    "Log": ops.Log, "LogicalNot": ops.LogicalNot, "Neg": ops.Negative, "Rint": ops.Round,
    "Sigmoid": ops.Sigmoid, "Sign": ops.Sign, "Sin": ops.Sin, "Sinh": ops.Sinh,
    "Softplus": softplus, "Softsign": ops.SoftSign, "Sqrt": ops.Sqrt, "Tan": ops.Tan,
    "Tanh": ops.Tanh,
    "Erfc": erfc,
    "Expm1": expm1,
    "Inv": lambda x: 1 / x,
    "IsFinite": is_finite,
    "Log1p": log1p,
    "Reciprocal": lambda x: 1 / x,
    "Round": lambda x: ops.Round(x) if x.type.is_float else x,
    "Rsqrt": lambda x: 1 / ops.Sqrt(x),
    "Square": lambda x: x * x,
}  # fmt: skip
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "Add": ops.Add, "AddV2": ops.Add, "Sub": ops.Subtract, "Mul": ops.Multiply, "Pow": power,
    "Div": ops.Divide, "RealDiv": ops.Divide, "FloorDiv": floor_divide, "FloorMod": remainder,
    "TruncateDiv": truncate_divide, "Mod": fmod, "TruncateMod": fmod, "Atan2": atan2,
    "Maximum": ops.Maximum, "Minimum": ops.Minimum, "Greater": ops.Greater, "Less": ops.Less,
    "GreaterEqual": ops.GreaterEqual, "LessEqual": ops.LessEqual,
    "LogicalAnd": ops.LogicalAnd, "LogicalOr": ops.LogicalOr,
    "DivNoNan": lambda a, b: _unless_zero(b, a / b),
    "MulNoNan": lambda a, b: _unless_zero(b, a * b),
    "SquaredDifference": lambda a, b: (a - b) ** 2 if a.type.is_float else (a - b) * (a - b),
    "Xdivy": lambda a, b: _unless_zero(a, a / b),
    "Xlogy": lambda a, b: _unless_zero(a, a * ops.Log(b)),
}  # fmt: skip


@extractor.each(_UNARY)
def unary(formula: Callable[[Value], Value], x: Value) -> Value:
    return formula(x)


@extractor.each(_BINARY)
def binary(formula: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    return formula(a, b)


@extractor("Equal", "NotEqual")
def equal(a: Value, b: Value, *, incompatible_shape_error: bool = True, node: SourceNode) -> Value:
    """Shapes that do not broadcast are an error here in any case."""
    return ops.Equal(a, b) if node.operator == "Equal" else ~ops.Equal(a, b)


@extractor("ApproximateEqual")
def approximate_equal(a: Value, b: Value, *, tolerance: float = 1e-5) -> Value:
    return ops.Abs(a - b) < tolerance


@extractor("AddN")
def add_n(first: Value, *others: Value) -> Value:
    return reduce(ops.Add, others, first)


@extractor("BiasAdd", "BiasAddV1")
def bias_add(x: Value, bias: Value, *, data_format: Literal["NHWC", "NCHW"] = "NHWC") -> Value:
    return x + (bias if data_format == "NHWC" else per_channel(bias, x.rank))


@extractor("ClipByValue")
def clip_by_value(x: Value, low: Value, high: Value) -> Value:
    return ops.Maximum(ops.Minimum(x, high), low)


@extractor("Select")
def select_rows(condition: Value, a: Value, b: Value) -> Value:
    """A vector of conditions lies along the first axis."""
    return ops.Select(along(condition, 0, a.rank) if condition.rank == 1 else condition, a, b)


@extractor("SelectV2")
def select(condition: Value, a: Value, b: Value) -> Value:
    return ops.Select(condition, a, b)


@extractor("Cast")
def cast_(x: Value, *, DstT: ElementType, Truncate: Literal[False] = False) -> Value:
    return cast(x, DstT)
