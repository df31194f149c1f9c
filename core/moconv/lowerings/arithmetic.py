"""Arithmetic that the runtime has only for floats, or not at all."""

from math import pi

from moconv import ops
from moconv.graph import ElementType, Operand, Value, constant, types
from moconv.lowerings.basics import cast


def power(base: Value, exponent: Value) -> Value:
    """base ** exponent in the base's type. An integer base may have a float exponent."""
    if base.type.is_float or exponent.type.is_integer:
        return base ** cast(exponent, base.type)
    return cast(cast(base, types.f32) ** cast(exponent, types.f32), base.type)


def wrap_integer(x: Value, type: ElementType) -> Value:
    """The lowest bits of a 32-bit integer, as another integer type."""
    low, high = type.limits
    return cast(x if type.bits >= 32 else ops.BitwiseAnd(x - low, high - low) + low, type)


def is_finite(x: Value) -> Value:
    """Whether each element is neither infinite nor NaN."""
    real = x if x.type.is_float else cast(x, types.f32)
    return ~(ops.IsInf(real) | ops.IsNaN(real))


def has_sign_bit(x: Value) -> Value:
    """Whether each float is negative, or is -0.0."""
    return (x < 0) | (1 / x < 0)


def expm1(x: Value) -> Value:
    """exp(x) - 1, accurate for a small x too."""
    return _near_zero(x, x * (1 + x * (1 / 2 + x / 6)), ops.Exp(x) - 1)


def log1p(x: Value) -> Value:
    """log(1 + x), accurate for a small x too."""
    return _near_zero(x, x * (1 - x * (1 / 2 - x / 3)), ops.Log(1 + x))


def _near_zero(x: Value, series: Value, otherwise: Value) -> Value:
    """For the functions whose plain formula would lose a small argument to rounding.

    A NaN takes the series too, since the runtime's Exp would turn it into infinity.
    """
    return ops.Select(ops.Abs(x) >= 0.01, otherwise, series)


def log_sum_exp(x: Value, axes: Operand, keep_dims: bool) -> Value:
    """log(sum(exp(x))) over the axes, computed so that exp does not overflow."""
    peak, result_peak = (ops.ReduceMax(x, axes, keep_dims=keep) for keep in (True, keep_dims))
    peak, result_peak = (ops.Select(ops.IsInf(y), 0, y) for y in (peak, result_peak))
    return ops.Log(ops.ReduceSum(ops.Exp(x - peak), axes, keep_dims=keep_dims)) + result_peak


def atan2(y: Value, x: Value) -> Value:
    """The angle of the point (x, y), from -pi to pi."""
    half_turn = ops.Select(y < 0, constant(-pi, x.type), pi)
    on_axis = ops.Sign(y) * (pi / 2)
    return ops.Select(ops.Equal(x, 0), on_axis, ops.Atan(y / x) + ops.Select(x < 0, half_turn, 0))


def hypot(a: Value, b: Value) -> Value:
    """sqrt(a * a + b * b), even where the squares would overflow or vanish."""
    largest = ops.Maximum(ops.Abs(a), ops.Abs(b))
    scale = ops.Select(is_finite(largest) & (largest > 0), largest, 1)
    a, b = a / scale, b / scale
    return ops.Sqrt(a * a + b * b) * scale


def log_add_exp(a: Value, b: Value) -> Value:
    """log(exp(a) + exp(b)), computed so that exp does not overflow."""
    gap = ops.Select(ops.Equal(a, b), 0, ops.Abs(a - b))  # not NaN for two equal infinities
    return ops.Maximum(a, b) + log1p(ops.Exp(-gap))


def trunc(x: Value) -> Value:
    """Floats rounded toward zero."""
    return ops.Select(x < 0, ops.Ceiling(x), ops.Floor(x))


def truncate_divide(a: Value, b: Value) -> Value:
    """a / b rounded toward zero, in their type."""
    return trunc(a / b) if a.type.is_float else a / b


def floor_divide(a: Value, b: Value) -> Value:
    """a / b rounded down, in their type."""
    if a.type.is_float:
        return ops.Floor(a / b)
    return a / b if _is_a_size(a) and _is_a_size(b) else (a - a % b) / b


def _is_a_size(x: Value) -> bool:
    """It cannot be negative, whatever sizes the model's inputs are given."""
    if x.tensor or x.producer is None:
        return x.tensor is not None and x.known is not None and bool((x.known >= 0).all())
    source = x.producer.inputs[0].producer if x.producer.op is ops.Gather else None
    return source is not None and source.op is ops.ShapeOf
