"""Ops that work on each element alone, broadcasting their inputs as numpy does."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from moconv.errors import ConversionError
from moconv.graph import Array, Dim, ElementType, Op, Range, Shape, Value, op
from moconv.graph.dims import any_integer, between, bounds, broadcast, may_equal
from moconv.graph.op import Traits
from moconv.graph.types import boolean

_ALL = slice(None)
_NUMPY_BROADCAST = {"auto_broadcast": "numpy"}


def _same_shape(x: Value) -> Shape:
    return x.shape


def _broadcast_shape(a: Value, b: Value) -> Shape:
    return broadcast(a.dims, b.dims)


def _unary(layer: str, version: int, **traits: Unpack[Traits]) -> Op:
    common = Traits(name=layer, opset=f"opset{version}", elementwise=True)
    return Op(_same_shape, common | traits)


def _binary(layer: str, version: int, **traits: Unpack[Traits]) -> Op:
    common = Traits(name=layer, opset=f"opset{version}", elementwise=True)
    return Op(_broadcast_shape, common | Traits(alike=_ALL, fixed=_NUMPY_BROADCAST) | traits)


def _pairwise(rule: Callable[[Dim, Dim], object]) -> Callable[..., Any]:
    return np.frompyfunc(rule, 2, 1)


def _by_bounds(pick: Callable[[float, float], float]) -> Callable[..., Any]:
    return _pairwise(lambda a, b: between(*map(pick, bounds(a), bounds(b))))


def _equal_if_decided(a: Dim, b: Dim) -> Dim:
    return a == b if a == b or not may_equal(a, b) else Range(0, 1)


Abs = _unary("Abs", 1, evaluate=np.abs)
Acos = _unary("Acos", 1)
Acosh = _unary("Acosh", 4)
Asin = _unary("Asin", 1)
Asinh = _unary("Asinh", 4)
Atan = _unary("Atan", 1)
Atanh = _unary("Atanh", 4)
BitwiseNot = _unary("BitwiseNot", 13, evaluate=np.invert)
Ceiling = _unary("Ceiling", 1, evaluate=np.ceil)
Cos = _unary("Cos", 1, evaluate=np.cos)
Cosh = _unary("Cosh", 1)
Erf = _unary("Erf", 1)
Exp = _unary("Exp", 1, evaluate=np.exp)
Floor = _unary("Floor", 1, evaluate=np.floor)
HSwish = _unary("HSwish", 4)
IsNaN = _unary("IsNaN", 10, type=boolean, evaluate=np.isnan)
Log = _unary("Log", 1, evaluate=np.log)
LogicalNot = _unary("LogicalNot", 1, evaluate=np.logical_not)
Mish = _unary("Mish", 4)
Negative = _unary("Negative", 1, evaluate=np.negative, partial=np.negative)
ReLU = _unary("ReLU", 1, evaluate=lambda x: np.maximum(x, 0))
Round = _unary("Round", 5, evaluate=np.round, fixed={"mode": "half_to_even"})
Sigmoid = _unary("Sigmoid", 1)
Sign = _unary("Sign", 1, evaluate=np.sign)
Sin = _unary("Sin", 1, evaluate=np.sin)
Sinh = _unary("Sinh", 1)
SoftPlus = _unary("SoftPlus", 4)
SoftSign = _unary("SoftSign", 9)
Sqrt = _unary("Sqrt", 1, evaluate=np.sqrt)
Tan = _unary("Tan", 1)
Tanh = _unary("Tanh", 1, evaluate=np.tanh)

Add = _binary("Add", 1, evaluate=np.add, partial=np.add, commutative=True)
Subtract = _binary("Subtract", 1, evaluate=np.subtract, partial=np.subtract)
Multiply = _binary("Multiply", 1, evaluate=np.multiply, partial=np.multiply, commutative=True)
Power = _binary(
    "Power", 1, evaluate=lambda a, b: None if a.dtype.kind == "i" and (b < 0).any() else a**b
)
Mod = _binary("Mod", 1, evaluate=np.fmod)
FloorMod = _binary("FloorMod", 1, evaluate=np.mod)
Maximum = _binary("Maximum", 1, evaluate=np.maximum, partial=_by_bounds(max), commutative=True)
Minimum = _binary("Minimum", 1, evaluate=np.minimum, partial=_by_bounds(min), commutative=True)
Equal = _binary(
    "Equal", 1, type=boolean, evaluate=np.equal, partial=_pairwise(_equal_if_decided),
    commutative=True,
)  # fmt: skip
Greater = _binary("Greater", 1, type=boolean, evaluate=np.greater)
GreaterEqual = _binary("GreaterEqual", 1, type=boolean, evaluate=np.greater_equal)
Less = _binary("Less", 1, type=boolean, evaluate=np.less)
LessEqual = _binary("LessEqual", 1, type=boolean, evaluate=np.less_equal)
LogicalAnd = _binary("LogicalAnd", 1, evaluate=np.logical_and, commutative=True)
LogicalOr = _binary("LogicalOr", 1, evaluate=np.logical_or, commutative=True)
LogicalXor = _binary("LogicalXor", 2, evaluate=np.logical_xor, commutative=True)
BitwiseAnd = _binary("BitwiseAnd", 13, evaluate=np.bitwise_and, commutative=True)
BitwiseOr = _binary("BitwiseOr", 13, evaluate=np.bitwise_or, commutative=True)
BitwiseXor = _binary("BitwiseXor", 13, evaluate=np.bitwise_xor, commutative=True)
BitwiseLeftShift = _binary("BitwiseLeftShift", 15, evaluate=np.left_shift)
BitwiseRightShift = _binary("BitwiseRightShift", 15, evaluate=np.right_shift)


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise ConversionError("it divides an integer by zero")
    return (a - np.fmod(a, b)) // b


def _divide_size(a: Dim, b: Dim) -> Dim:
    return a // b if isinstance(b, int) and b > 0 and bounds(a)[0] >= 0 else any_integer()


Divide = _binary(
    "Divide", 1, evaluate=_divide, partial=_pairwise(_divide_size),
    fixed={**_NUMPY_BROADCAST, "m_pythondiv": False},  # integers round toward zero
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
    return x.shape


@op(
    opset="opset1", type=1, alike=slice(1, None), elementwise=True, fixed=_NUMPY_BROADCAST,
    evaluate=np.where, partial=np.where,
)  # fmt: skip
def Select(condition: Value, then: Value, otherwise: Value) -> Shape:
    if condition.type is not boolean:
        raise ConversionError(f"the condition must be boolean, not {condition.type}")
    return broadcast(broadcast(then.dims, otherwise.dims), condition.dims)


@op(opset="opset1", elementwise=True, evaluate=lambda x, min, max: np.clip(x, min, max))
def Clamp(x: Value, *, min: float, max: float) -> Shape:
    return x.shape


@op(opset="opset1", elementwise=True)
def Elu(x: Value, *, alpha: float) -> Shape:
    return x.shape


@op(opset="opset7", elementwise=True)
def Gelu(x: Value, *, approximation_mode: str = "ERF") -> Shape:
    return x.shape


@op(opset="opset10", type=boolean, elementwise=True)
def IsInf(x: Value, *, detect_negative: bool = True, detect_positive: bool = True) -> Shape:
    return x.shape


@op(opset="opset1", alike=_ALL)
def PReLU(x: Value, slope: Value) -> Shape:
    """A slope of rank 1 lies along the channels; any other broadcasts as in numpy."""
    if slope.rank != 1:
        broadcast(x.dims, slope.dims)
    return x.shape


@op(opset="opset1", alike=_ALL, elementwise=True, fixed=_NUMPY_BROADCAST)
def FakeQuantize(x: Value, *limits: Value, levels: int) -> Shape:
    """Rounds to even levels. The limits are the input's low and high, then the output's."""
    for limit in limits:
        broadcast(x.dims, limit.dims)
    return x.shape
