"""Ops that work on each element alone, broadcasting their inputs as numpy does."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from moconv.errors import ConversionError
from moconv.graph import Array, Dim, ElementType, Op, Range, Shape, Value, op
from moconv.graph.dims import any_integer, between, bounds, broadcast, enlarges, may_equal
from moconv.graph.op import Traits
from moconv.graph.types import boolean

_ALL = slice(None)
_NUMPY_BROADCAST = {"auto_broadcast": "numpy"}


def _unary(layer: str, version: int, doc: str, **traits: Unpack[Traits]) -> Op:
    def rule(x: Value) -> Shape:
        return x.shape

    rule.__doc__ = doc
    return Op(rule, Traits(name=layer, opset=f"opset{version}", elementwise=True) | traits)


def _binary(layer: str, version: int, doc: str, **traits: Unpack[Traits]) -> Op:
    def rule(a: Value, b: Value) -> Shape:
        return broadcast(a.dims, b.dims)

    rule.__doc__ = doc
    common = Traits(name=layer, opset=f"opset{version}", elementwise=True)
    return Op(rule, common | Traits(alike=_ALL, fixed=_NUMPY_BROADCAST) | traits)


def _pairwise(rule: Callable[[Dim, Dim], object]) -> Callable[..., Any]:
    return np.frompyfunc(rule, 2, 1)


def _by_bounds(pick: Callable[[float, float], float]) -> Callable[..., Any]:
    return _pairwise(lambda a, b: between(*map(pick, bounds(a), bounds(b))))


def _equal_if_decided(a: Dim, b: Dim) -> Dim:
    return a == b if a == b or not may_equal(a, b) else Range(0, 1)


Abs = _unary("Abs", 1, "|x|", evaluate=np.abs)
Acos = _unary("Acos", 1, "The inverse cosine.")
Acosh = _unary("Acosh", 4, "The inverse hyperbolic cosine.")
Asin = _unary("Asin", 1, "The inverse sine.")
Asinh = _unary("Asinh", 4, "The inverse hyperbolic sine.")
Atan = _unary("Atan", 1, "The inverse tangent.")
Atanh = _unary("Atanh", 4, "The inverse hyperbolic tangent.")
BitwiseNot = _unary("BitwiseNot", 13, "x with every bit flipped.", evaluate=np.invert)
Ceiling = _unary("Ceiling", 1, "x rounded up.", evaluate=np.ceil)
Cos = _unary("Cos", 1, "The cosine.", evaluate=np.cos)
Cosh = _unary("Cosh", 1, "The hyperbolic cosine.")
Erf = _unary("Erf", 1, "The error function.")
Exp = _unary("Exp", 1, "e ** x", evaluate=np.exp)
Floor = _unary("Floor", 1, "x rounded down.", evaluate=np.floor)
HSwish = _unary("HSwish", 4, "Hard swish: x * relu6(x + 3) / 6.")
IsNaN = _unary("IsNaN", 10, "Whether x is NaN.", type=boolean, evaluate=np.isnan)
Log = _unary("Log", 1, "The natural logarithm.", evaluate=np.log)
LogicalNot = _unary("LogicalNot", 1, "not x, also written ~x.", evaluate=np.logical_not)
Mish = _unary("Mish", 4, "x * tanh(softplus(x))")
Negative = _unary("Negative", 1, "-x", evaluate=np.negative, partial=np.negative)
ReLU = _unary("ReLU", 1, "max(x, 0)", evaluate=lambda x: np.maximum(x, 0))
Round = _unary(
    "Round",
    5,
    "x rounded to a whole number, with ties to even.",
    evaluate=np.round,
    fixed={"mode": "half_to_even"},
)
Sigmoid = _unary("Sigmoid", 1, "1 / (1 + exp(-x))")
Sign = _unary("Sign", 1, "-1, 0 or 1, as x is negative, zero or positive.", evaluate=np.sign)
Sin = _unary("Sin", 1, "The sine.", evaluate=np.sin)
Sinh = _unary("Sinh", 1, "The hyperbolic sine.")
SoftPlus = _unary("SoftPlus", 4, "log(1 + exp(x))")
SoftSign = _unary("SoftSign", 9, "x / (1 + |x|)")
Sqrt = _unary("Sqrt", 1, "The square root.", evaluate=np.sqrt)
Tan = _unary("Tan", 1, "The tangent.")
Tanh = _unary("Tanh", 1, "The hyperbolic tangent.", evaluate=np.tanh)

Add = _binary("Add", 1, "a + b", evaluate=np.add, partial=np.add, commutative=True)
Subtract = _binary("Subtract", 1, "a - b", evaluate=np.subtract, partial=np.subtract)
Multiply = _binary(
    "Multiply", 1, "a * b", evaluate=np.multiply, partial=np.multiply, commutative=True
)
Power = _binary(
    "Power",
    1,
    "a ** b",
    evaluate=lambda a, b: None if a.dtype.kind == "i" and (b < 0).any() else a**b,
)
Mod = _binary("Mod", 1, "The remainder of a / b, with the sign of a.", evaluate=np.fmod)
FloorMod = _binary("FloorMod", 1, "a % b, the remainder with the sign of b.", evaluate=np.mod)
Maximum = _binary(
    "Maximum",
    1,
    "The larger of a and b.",
    evaluate=np.maximum,
    partial=_by_bounds(max),
    commutative=True,
)
Minimum = _binary(
    "Minimum",
    1,
    "The smaller of a and b.",
    evaluate=np.minimum,
    partial=_by_bounds(min),
    commutative=True,
)
Equal = _binary(
    "Equal", 1, "Whether a equals b. Python's == does not build it.",
    type=boolean, evaluate=np.equal, partial=_pairwise(_equal_if_decided), commutative=True,
)  # fmt: skip
Greater = _binary("Greater", 1, "a > b", type=boolean, evaluate=np.greater)
GreaterEqual = _binary("GreaterEqual", 1, "a >= b", type=boolean, evaluate=np.greater_equal)
Less = _binary("Less", 1, "a < b", type=boolean, evaluate=np.less)
LessEqual = _binary("LessEqual", 1, "a <= b", type=boolean, evaluate=np.less_equal)
LogicalAnd = _binary(
    "LogicalAnd", 1, "a and b, also written a & b.", evaluate=np.logical_and, commutative=True
)
LogicalOr = _binary(
    "LogicalOr", 1, "a or b, also written a | b.", evaluate=np.logical_or, commutative=True
)
LogicalXor = _binary(
    "LogicalXor",
    2,
    "Whether just one of a and b is true.",
    evaluate=np.logical_xor,
    commutative=True,
)
BitwiseAnd = _binary(
    "BitwiseAnd", 13, "The bits that both a and b have.", evaluate=np.bitwise_and, commutative=True
)
BitwiseOr = _binary(
    "BitwiseOr", 13, "The bits that a or b has.", evaluate=np.bitwise_or, commutative=True
)
BitwiseXor = _binary(
    "BitwiseXor",
    13,
    "The bits that just one of a and b has.",
    evaluate=np.bitwise_xor,
    commutative=True,
)
BitwiseLeftShift = _binary(
    "BitwiseLeftShift", 15, "a shifted left by b bits.", evaluate=np.left_shift
)
BitwiseRightShift = _binary(
    "BitwiseRightShift", 15, "a shifted right by b bits.", evaluate=np.right_shift
)


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise ConversionError("it divides an integer by zero")
    return (a - np.fmod(a, b)) // b


def _divide_size(a: Dim, b: Dim) -> Dim:
    return a // b if isinstance(b, int) and b > 0 and bounds(a)[0] >= 0 else any_integer()


Divide = _binary(
    "Divide", 1, "a / b. Integers round toward zero.",
    evaluate=_divide, partial=_pairwise(_divide_size),
    fixed={**_NUMPY_BROADCAST, "m_pythondiv": False},
)  # fmt: skip


def _convert(x: Array, *, destination_type: ElementType) -> Array | None:
    is_dequantization = x.dtype.kind in "iu" and x.itemsize == 1 and destination_type.is_float
    return None if is_dequantization else x


def _convert_sizes(x: Array, *, destination_type: ElementType) -> Array | None:
    return x if destination_type.is_integer and destination_type.bits >= 32 else None


@op(
    opset="opset1", type="destination_type", elementwise=True,
    evaluate=_convert, partial=_convert_sizes,
)  # fmt: skip
def Convert(x: Value, *, destination_type: ElementType) -> Shape:
    """x in another element type. Floats become integers by rounding toward zero."""
    return x.shape


@op(
    opset="opset1", type=1, alike=slice(1, None), elementwise=True, fixed=_NUMPY_BROADCAST,
    evaluate=np.where, partial=np.where,
)  # fmt: skip
def Select(condition: Value, then: Value, otherwise: Value) -> Shape:
    """`then` where the condition is true, and `otherwise` elsewhere."""
    if condition.type is not boolean:
        raise ConversionError(f"the condition must be boolean, not {condition.type}")
    return broadcast(broadcast(then.dims, otherwise.dims), condition.dims)


@op(opset="opset1", elementwise=True, evaluate=lambda x, min, max: np.clip(x, min, max))
def Clamp(x: Value, *, min: float, max: float) -> Shape:
    """x limited to [min, max]."""
    return x.shape


@op(opset="opset1", elementwise=True)
def Elu(x: Value, *, alpha: float) -> Shape:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return x.shape


@op(opset="opset7", elementwise=True)
def Gelu(x: Value, *, approximation_mode: str = "ERF") -> Shape:
    """x times the normal distribution function of x, by `ERF` or approximated by `TANH`."""
    return x.shape


@op(opset="opset10", type=boolean, elementwise=True)
def IsInf(x: Value, *, detect_negative: bool = True, detect_positive: bool = True) -> Shape:
    """Whether x is infinite, with one of the chosen signs."""
    return x.shape


@op(opset="opset1", alike=_ALL)
def PReLU(x: Value, slope: Value) -> Shape:
    """x where it is positive, and slope * x elsewhere.

    A slope of rank 1 lies along the channels; any other broadcasts as in numpy.
    """
    if slope.rank != 1:
        broadcast(x.dims, slope.dims)
        if enlarges(slope.dims, x.dims):
            raise ConversionError(f"the slope {slope.describe()} does not fit {x.describe()}")
    return x.shape


@op(opset="opset1", alike=_ALL, elementwise=True, fixed=_NUMPY_BROADCAST)
def FakeQuantize(x: Value, *limits: Value, levels: int) -> Shape:
    """x rounded to one of some evenly spaced levels, with ties to even.

    The limits are the input's low and high, and then the output's, to which the levels are mapped.
    """
    for limit in limits:
        broadcast(x.dims, limit.dims)
    return x.shape
