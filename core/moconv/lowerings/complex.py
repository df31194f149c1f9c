"""Complex numbers, as tensors with a last axis of 2: the real and the imaginary part."""

from collections.abc import Callable

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.arithmetic import atan2, hypot
from moconv.lowerings.basics import pad_axis, shape_of, stack


def real(z: Value) -> Value:
    """The real part."""
    return ops.Gather(z, 0, -1)


def imag(z: Value) -> Value:
    """The imaginary part."""
    return ops.Gather(z, 1, -1)


def from_parts(re: Value, im: Value) -> Value:
    """re + i * im, of parts that broadcast."""
    if re.shape != im.shape:
        re, im = ops.Broadcast(re, shape_of(im)), ops.Broadcast(im, shape_of(re))
    return stack([re, im], -1)


def from_real(x: Value) -> Value:
    """x + 0i"""
    return pad_axis(ops.Unsqueeze(x, [-1]), -1, 0, 1)


def polar(radius: Value, phase: Value) -> Value:
    """radius * e ** (i * phase)"""
    return from_parts(radius * ops.Cos(phase), radius * ops.Sin(phase))


def conjugate(z: Value) -> Value:
    """z with its imaginary part negated."""
    return z * [1, -1]


def magnitude(z: Value) -> Value:
    """The distance from 0."""
    return hypot(real(z), imag(z))


def angle(z: Value) -> Value:
    """The phase, from -pi to pi."""
    return atan2(imag(z), real(z))


def product(a: Value, b: Value, times: Callable[[Value, Value], Value] = ops.Multiply) -> Value:
    """a * b, or another product that is linear in each, such as that of matrices."""
    (p, q), (r, s) = ((real(z), imag(z)) for z in (a, b))
    return stack([times(p, r) - times(q, s), times(p, s) + times(q, r)], -1)


def quotient(a: Value, b: Value) -> Value:
    """a / b. It divides by the magnitude twice, since the square of that may overflow."""
    radius = ops.Unsqueeze(magnitude(b), [-1])
    return product(a, conjugate(b / radius)) / radius


def exp(z: Value) -> Value:
    """e ** z"""
    return polar(ops.Exp(real(z)), imag(z))


def log(z: Value) -> Value:
    """The principal value of the natural logarithm."""
    return stack([ops.Log(magnitude(z)), angle(z)], -1)
