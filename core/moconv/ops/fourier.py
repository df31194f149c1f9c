"""Fourier transforms. A complex tensor has a last axis of 2: its real and imaginary parts.

The axes are counted without that one, and the signal is cut or padded to the lengths.
"""

from moconv.graph import Dims, Shape, Value, op
from moconv.graph.dims import as_size, normal_axis, same
from moconv.ops.checks import known_axes


def _complex(x: Value) -> Dims:
    same(x.dims[normal_axis(-1, x.rank)], 2, "the last axis and the parts of a complex number")
    return x.dims[:-1]


def _resized(dims: Dims, axes: Value, lengths: Value, is_halved: bool = False) -> Dims:
    chosen = known_axes(axes, len(dims))
    new = dict(zip(chosen, map(as_size, lengths.elements()), strict=True))
    if is_halved:
        new[chosen[-1]] = as_size(new[chosen[-1]] // 2 + 1)
    return tuple(new.get(axis, dim) for axis, dim in enumerate(dims))


@op(opset="opset7")
def DFT(x: Value, axes: Value, lengths: Value) -> Shape:
    """The discrete Fourier transform of a complex signal."""
    return (*_resized(_complex(x), axes, lengths), 2)


@op(opset="opset7")
def IDFT(x: Value, axes: Value, lengths: Value) -> Shape:
    """The inverse of DFT, which includes the division by the lengths."""
    return (*_resized(_complex(x), axes, lengths), 2)


@op(opset="opset9")
def RDFT(x: Value, axes: Value, lengths: Value) -> Shape:
    """The DFT of a real signal, without the half of the last axis that mirrors the other."""
    return (*_resized(x.dims, axes, lengths, is_halved=True), 2)


@op(opset="opset9")
def IRDFT(x: Value, axes: Value, lengths: Value) -> Shape:
    """The real signal of these lengths whose RDFT is x."""
    return _resized(_complex(x), axes, lengths)
