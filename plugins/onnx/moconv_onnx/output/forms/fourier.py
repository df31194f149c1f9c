"""Fourier transforms, an axis at a time."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Value
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import along, arange, pad_axis, size, slice_axis
from moconv_onnx.output.native import OMITTED, form, long, native, real


def _steps(rank: int, axes: Value, lengths: Value) -> list[tuple[int, Value]]:
    listed = enumerate(axes.ints("the axes"))
    return [(normal_axis(axis, rank), ops.Gather(long(lengths), at, 0)) for at, axis in listed]


def _transformed(x: Value, steps: Sequence[tuple[int, Value]], inverse: bool) -> Value:
    for axis, length in steps:
        x = pad_axis(real(x), axis, 0, length - size(x, axis))
        x = native("DFT", x, OMITTED, axis, shape=(*x.dims[:-1], 2), inverse=inverse)
    return x


@form(ops.DFT)
def dft(x: Value, axes: Value, lengths: Value) -> Value:
    return _transformed(x, _steps(x.rank - 1, axes, lengths), inverse=False)


@form(ops.IDFT)
def inverse_dft(x: Value, axes: Value, lengths: Value) -> Value:
    return _transformed(x, _steps(x.rank - 1, axes, lengths), inverse=True)


@form(ops.RDFT)
def real_dft(x: Value, axes: Value, lengths: Value) -> Value:
    *others, (axis, length) = _steps(x.rank, axes, lengths)
    spectrum = _transformed(ops.Unsqueeze(x, [-1]), [(axis, length)], inverse=False)
    return _transformed(slice_axis(spectrum, axis, 0, length / 2 + 1), others, inverse=False)


@form(ops.IRDFT)
def inverse_real_dft(x: Value, axes: Value, lengths: Value) -> Value:
    """The missing half is the conjugate of the other, mirrored."""
    *others, (axis, length) = _steps(x.rank - 1, axes, lengths)
    x = _transformed(x, others, inverse=True)
    half = pad_axis(x, axis, 0, length / 2 + 1 - size(x, axis))
    bins = arange(length)
    whole = ops.Gather(half, ops.Minimum(bins, length - bins), axis)
    whole = ops.Select(along(bins > length / 2, axis, x.rank), whole * [1, -1], whole)
    return ops.Gather(_transformed(whole, [(axis, length)], inverse=True), 0, -1)
