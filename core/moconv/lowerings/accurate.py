"""Float functions whose textbook formula loses what models rely on: a tail, or a whole number."""

from itertools import product
from math import log, log2, pi, sqrt

import numpy as np

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.arithmetic import floor_divide, log1p
from moconv.lowerings.basics import cast

_ERFC_TERMS = 14


def logarithm(x: Value, base: float) -> Value:
    """The logarithm to a base. It is whole at the base's powers, so that it can be rounded.

    So it is taken of x's ratio to the nearest power.
    """
    wide = at_least_f32(x)
    estimate = ops.Log(wide) / log(base)
    exponent = ops.Round(ops.Log(wide) * (1 / log(base)))
    nearest = ops.Power(base, exponent)
    refined = exponent + ops.Log(1 + (wide - nearest) / nearest) * (1 / log(base))
    return cast(ops.Select(ops.Abs(estimate) < 120 / log2(base), refined, estimate), x.type)


def erfc(x: Value) -> Value:
    """1 - erf(x). Past 2, where that would cancel, it is Laplace's continued fraction."""
    wide = fraction = at_least_f32(x)
    for term in range(_ERFC_TERMS, 0, -1):
        fraction = wide + (term / 2) / fraction
    tail = ops.Exp(-(wide * wide)) / (fraction * sqrt(pi))
    return cast(ops.Select(wide > 2, tail, 1 - ops.Erf(wide)), x.type)


def softplus(x: Value) -> Value:
    """log(1 + exp(x)), also far below 0, where the runtime's own op gives 0 or less."""
    return ops.Select(x < -4, log1p(ops.Exp(x)), ops.SoftPlus(x))


def fmod(a: Value, b: Value) -> Value:
    """The remainder with the sign of a. For floats it is exact, up to quotients of 2^46.

    The runtime's own op rounds the quotient and the product, and so gives 0 for 1 by 0.1.
    """
    if not a.type.is_float or a.type is types.f64 or is_power_of_two(b):
        return ops.Mod(a, b)
    dividend, divisor = ops.Abs(at_least_f32(a)), ops.Abs(at_least_f32(b))
    rest = dividend
    for _ in range(2):  # each takes off 23 bits of the quotient
        rest = residual(rest, ops.Round(rest * (1 / divisor)), divisor)
    rest = ops.Select(dividend < divisor, dividend, ops.Select(rest < 0, rest + divisor, rest))
    signed = cast(ops.Select(a < 0, -rest, rest), a.type)
    return ops.Select(rest < divisor, signed, ops.Mod(a, b))  # not so after an overflow


def remainder(a: Value, b: Value) -> Value:
    """Python's a % b, which has the sign of b."""
    if not a.type.is_float or is_power_of_two(b):
        return ops.FloorMod(a, b)
    rest = fmod(a, b)
    return ops.Select(_signs_differ(rest, b), rest + b, rest)


def floor_quotient(a: Value, b: Value) -> Value:
    """Python's a // b, which floors the exact quotient: 1 // 0.1 is 9, where 1 / 0.1 is 10."""
    if not a.type.is_float or is_power_of_two(b):
        return floor_divide(a, b)
    rest = fmod(a, b)
    quotient = ops.Round((a - rest) / b) - cast(_signs_differ(rest, b), a.type)
    return ops.Select(ops.Equal(b, 0), a / b, quotient)


def residual(a: Value, quotient: Value, b: Value) -> Value:
    """a - quotient * b in float32. It is exact, since no product of halves is rounded."""
    for x, y in product(_halves(quotient), _halves(b)):
        a = a - x * y
    return a


def at_least_f32(x: Value) -> Value:
    """A 16-bit float as float32, in which frameworks compute a formula before they round it."""
    return cast(x, types.f32) if x.type.is_float and x.type.bits < 32 else x


def _halves(x: Value) -> tuple[Value, Value]:
    """Veltkamp's split into two floats of 12 bits. Maximum keeps the product from being fused."""
    stretched = ops.Maximum(x * 4097, -types.LARGEST_F32)
    high = stretched - (stretched - x)
    return high, x - high


def _signs_differ(a: Value, b: Value) -> Value:
    return ops.Select(b < 0, a > 0, a < 0)


def is_power_of_two(x: Value) -> bool:
    """Whether it is a small constant of such numbers, by which floats divide exactly."""
    if x.tensor is None or x.known is None:
        return False
    return bool(np.all(np.abs(np.frexp(x.known)[0]) == 0.5))
