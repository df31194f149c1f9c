"""Fourier transforms of lengths at which the runtime's own lose digits."""

from math import pi

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Dim, Node, Value, constant, types
from moconv.graph.dims import bounds, normal_axes
from moconv.lowerings import complex as pairs
from moconv.lowerings.basics import (
    arange,
    cast,
    move_axis,
    pad_axis,
    require,
    size,
    slice_axis,
    vector,
)
from moconv.plugin import op_replacement

_LONGEST_ACCURATE = 512
"""Up to this length, the runtime errs by at most 5e-5 of the norm."""
_LONGEST = 2**23
_DIGIT = 64


@op_replacement(
    "ir.long-spectra", ops.DFT, ops.IDFT, **expansion(before=["ir.exact-integers"], once=True)
)
def long_spectra(node: Node) -> Value | None:
    """A DFT whose length may be large, and no power of two, becomes Bluestein's convolution.

    The runtime would sum the terms directly, at angles so large that float32 rounds them badly.
    """
    z, axes, lengths = node.inputs
    if z.shape is None or all(map(_is_accurate, lengths.elements())):
        return None
    for at, axis in enumerate(normal_axes(axes.ints("the axes"), z.rank - 1)):
        count, rows = cast(ops.Gather(lengths, at, 0), types.i64), move_axis(z, axis, -2)
        rows = pad_axis(rows, -2, 0, count - size(rows, -2))
        z = move_axis(_by_chirps(rows, count, node.op is ops.IDFT), -2, axis)
    return z


def _is_accurate(length: Dim) -> bool:
    is_power_of_two = isinstance(length, int) and length.bit_count() == 1
    return is_power_of_two or bounds(length)[1] <= _LONGEST_ACCURATE


def _by_chirps(z: Value, count: Value, is_inverse: bool) -> Value:
    """Since 2jk = j*j + k*k - (j - k)**2, the transform along the last axis is a convolution."""
    count = require(count, count <= _LONGEST)
    powers = constant(2 ** np.arange(25))
    span = ops.Gather(powers, ops.ReduceSum(cast(powers < 2 * count - 1, types.i64), [0]), 0)
    places = arange(span)
    turns = cast(_squares(ops.Minimum(places, span - places), 2 * count), z.type)
    angles = turns * (pi if is_inverse else -pi) / cast(count, z.type)
    around = pairs.from_parts(ops.Cos(angles), ops.Sin(angles))
    chirp, axes = slice_axis(around, 0, 0, count), [z.rank - 2]
    spectrum = pairs.product(
        ops.DFT(pairs.product(z, chirp), axes, vector(span)),
        ops.DFT(pairs.conjugate(around), [0], vector(span)),
    )
    y = pairs.product(slice_axis(ops.IDFT(spectrum, axes, vector(span)), -2, 0, count), chirp)
    return y / cast(count, z.type) if is_inverse else y


def _squares(k: Value, modulus: Value) -> Value:
    """k * k % modulus, one digit of k at a time, so that nothing passes 32 bits."""
    y = constant(0)
    for place in (3, 2, 1, 0):
        y = (y * _DIGIT + k * (k / _DIGIT**place % _DIGIT)) % modulus
    return y
