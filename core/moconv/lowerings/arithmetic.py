"""Arithmetic that the runtime has only for floats, or not at all."""

from moconv import ops
from moconv.graph import ElementType, Value, types
from moconv.lowerings.basics import cast

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def power(base: Value, exponent: Value) -> Value:
    if base.type.is_float or exponent.type.is_integer:
        return base ** cast(exponent, base.type)
    return cast(cast(base, types.f32) ** cast(exponent, types.f32), base.type)


def wrapped(x: Value, type: ElementType) -> Value:
    """The lowest bits of a 32-bit integer, as another integer type."""
    low, high = type.limits
    return cast(x if type.bits >= 32 else ops.BitwiseAnd(x - low, high - low) + low, type)


def expm1(x: Value) -> Value:
    return _near_zero(x, x * (1 + x * (1 / 2 + x / 6)), ops.Exp(x) - 1)


def log1p(x: Value) -> Value:
    return _near_zero(x, x * (1 - x * (1 / 2 - x / 3)), ops.Log(1 + x))


def _near_zero(x: Value, series: Value, otherwise: Value) -> Value:
    """For the functions whose plain formula would lose a small argument to rounding.

    A NaN takes the series too, since the runtime's Exp would turn it into infinity.
    """
    return ops.Select((ops.Abs(x) < 0.01) | ops.IsNaN(x), series, otherwise)
