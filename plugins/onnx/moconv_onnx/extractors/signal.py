"""Fourier transforms and mel filters."""

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.arithmetic import expm1, log1p
from moconv.lowerings.basics import (
    arange,
    as_three_axes,
    cast,
    pad_axis,
    scalar,
    shape_of,
    size,
    sizes,
    slice_axis,
    vector,
)
from moconv.lowerings.indexing import frames
from moconv.plugin import Extractors
from moconv_onnx.files.tensors import element_type

extractor = Extractors()


@extractor("DFT", since=17)
def dft_by_attribute(
    x: Value,
    length: Value | None = None,
    *,
    axis: int = 1,
    inverse: bool = False,
    onesided: bool = False,
) -> Value:
    return dft(x, length, constant(axis), inverse=inverse, onesided=onesided)


@extractor("DFT", since=20)
def dft(
    x: Value,
    length: Value | None = None,
    axis: Value | None = None,
    *,
    inverse: bool = False,
    onesided: bool = False,
) -> Value:
    """The last axis holds a real number, or the two parts of a complex one."""
    if x.rank < 2 or x.dims[-1] not in (1, 2):
        raise ConversionError("its last axis must have a fixed size of 1 or 2")
    if axis is None or axis.tensor:
        at = normal_axis(-2 if axis is None else scalar(axis).ints("the axis")[0], x.rank)
        return _transformed(x, at, length, inverse, onesided)
    rows = as_three_axes(x, axis)
    rows = ops.Reshape(rows, vector(sizes(rows, [0, 1]), -1, size(x, -1)))
    y = _transformed(rows, 1, length, inverse, onesided, x.dims[-1] == 1)
    shape = ops.Select(ops.Equal(arange(x.rank), scalar(axis) % x.rank), size(y, 1), shape_of(x))
    return ops.Reshape(y, vector(slice_axis(shape, 0, 0, -1), 1 if inverse and onesided else 2))


def _transformed(
    x: Value, axis: int, length: Value | None, inverse: bool, onesided: bool, is_real: bool = False
) -> Value:
    is_real = is_real or x.dims[-1] == 1
    if length is None:
        length = 2 * (size(x, axis) - 1) if inverse and onesided else size(x, axis)
    length = cast(length, types.i64)
    if onesided and not inverse:
        if not is_real:
            raise ConversionError("a one-sided transform needs a real signal")
        return ops.RDFT(ops.Squeeze(x, [-1]), [axis], vector(length))
    x = pad_axis(x, -1, 0, 1) if is_real else x
    if onesided:
        return ops.Unsqueeze(ops.IRDFT(x, [axis], vector(length)), [-1])
    return (ops.IDFT if inverse else ops.DFT)(x, [axis], vector(length))


@extractor("STFT", since=17)
def stft(
    signal: Value,
    step: Value,
    weights: Value | None = None,
    length: Value | None = None,
    *,
    onesided: bool = True,
) -> Value:
    signal = ops.Unsqueeze(signal, [2]) if signal.rank == 2 else signal  # as PyTorch exports it
    if length is None:
        length = size(signal, 1) if weights is None else size(weights, 0)
    step, length = (cast(scalar(x), types.i64) for x in (step, length))
    pieces = frames(signal, 1, length, step)
    pieces = pieces if weights is None else pieces * ops.Unsqueeze(weights, [1])
    spectra = dft(pieces, length, onesided=onesided)
    return _off_the_branch_cut(spectra, length) if signal.dims[2] == 1 else spectra


def _off_the_branch_cut(spectra: Value, length: Value) -> Value:
    """Gives the purely real bins an imaginary part just above zero, where onnxruntime has noise.

    PyTorch exports atan2 with `y > 0`, so an exact zero turns its phase of pi into -pi, which ruins
    the sound of vocoders. At powers of two onnxruntime is exact as well, and nothing changes.
    """
    is_real = ops.Equal(2 * arange(size(spectra, 2)) % length, 0)
    is_nudged = is_real & (ops.BitwiseAnd(length, length - 1) > 0)
    return ops.Select(ops.Unsqueeze(is_nudged, [1]) & np.array([False, True]), 1e-30, spectra)


@extractor("MelWeightMatrix", since=17)
def mel_weight_matrix(
    count: Value,
    dft_length: Value,
    sample_rate: Value,
    low: Value,
    high: Value,
    *,
    output_datatype: int = 1,
) -> Value:
    """Triangles whose corners are evenly spaced in mel, and then rounded down to a bin."""
    length, rate, low, high = (
        cast(scalar(x), types.f64) for x in (dft_length, sample_rate, low, high)
    )
    count, low, high = cast(scalar(count), types.i64), log1p(low / 700), log1p(high / 700)
    mels = low + arange(count + 2, types.f64) * ((high - low) / cast(count + 2, types.f64))
    corners = ops.Floor((length + 1) * (700 * expm1(mels)) / rate)
    left, peak, right = (slice_axis(corners, 0, at, count + at) for at in range(3))
    bins = ops.Unsqueeze(arange(cast(scalar(dft_length), types.i64) / 2 + 1, types.f64), [1])
    rising = 1 - (peak - bins) / ops.Maximum(peak - left, 1)
    falling = 1 - (bins - peak) / ops.Maximum(right - peak, 1)
    return cast(ops.Maximum(ops.Minimum(rising, falling), 0), element_type(output_datatype))
