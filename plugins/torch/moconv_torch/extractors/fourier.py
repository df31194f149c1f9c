"""Fourier transforms and their windows."""

from collections.abc import Sequence
from math import pi
from typing import Literal, TypeAlias

from moconv import ops
from moconv.graph import Ints, Op, Value, types
from moconv.graph.dims import normal_axes
from moconv.lowerings import complex as pairs
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.basics import (
    arange,
    cast,
    element_count,
    full,
    pad_axis,
    size,
    slice_axis,
    swap_axes,
    unsqueeze,
    vector,
)
from moconv.lowerings.indexing import frames, roll
from moconv.lowerings.padding import Window
from moconv.lowerings.unpooling import fold
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Axes, Size, Sizes, axes_of, result_type, typed
from moconv_torch.pairs import COMPLEX

extractor = Extractors(by_name=True)

Norm: TypeAlias = Literal["backward", "ortho", "forward"]

_POWERS = {"backward": 0, "ortho": 0.5, "forward": 1}
"""That of the length by which the forward transform divides. The inverse takes the rest."""
_KINDS = {
    "fft": ops.DFT, "ifft": ops.IDFT, "rfft": ops.RDFT, "irfft": ops.IRDFT, "hfft": ops.IRDFT,
    "ihfft": ops.RDFT,
}  # fmt: skip


def _transform(
    op: Op, x: Value, dims: Sequence[int], counts: Sequence[Size], power: float
) -> Value:
    """Divided by the number of elements to a `power`. A count of -1 is the axis's own."""
    rank = x.rank if op is ops.RDFT else x.rank - 1
    axes = normal_axes(dims, rank)
    own = [size(x, axis) for axis in axes]
    own[-1] = 2 * (own[-1] - 1) if op is ops.IRDFT else own[-1]
    lengths = vector(
        *(a if b == -1 else b for a, b in zip(own, counts or [-1] * len(axes), strict=True))
    )
    y = op(at_least_f32(x), axes, lengths)
    power -= op in (ops.IDFT, ops.IRDFT)
    return y * cast(element_count(lengths), y.type) ** -power if power else y


@extractor.each(
    {
        f"{'' if op is ops.RDFT else COMPLEX}aten.fft_{kind}{axes}": (kind, axes)
        for kind, op in _KINDS.items()
        for axes in ("", "2", "n")
    }
)
def fft(
    form: tuple[str, str],
    x: Value,
    node: SourceNode,
    n: Size = -1,
    s: Sizes = (),
    dim: Axes = (),
    norm: Norm = "backward",
    is_real: bool = False,
) -> Value:
    """The Hermitian transforms are the real ones with conjugates, in the other direction."""
    (kind, axes), x = form, cast(x, result_type(node))
    count = int(axes or 1) if axes != "n" else len(s) or x.rank - (_KINDS[kind] is not ops.RDFT)
    dims = range(-count, 0) if dim == () else axes_of(x, dim)
    power = 1 - _POWERS[norm] if kind.startswith("i") else _POWERS[norm]
    y = _transform(
        _KINDS[kind], pairs.conjugate(x) if kind == "hfft" else x, dims, s if axes else [n], power
    )
    return pairs.conjugate(y) if kind == "ihfft" else y


@extractor(f"{COMPLEX}aten._fft_c2c")
def complex_to_complex(
    x: Value, dim: Ints, normalization: Literal[0, 1, 2], forward: bool
) -> Value:
    return _transform(ops.DFT if forward else ops.IDFT, x, dim, (), normalization / 2)


@extractor("aten._fft_r2c")
def real_to_complex(x: Value, dim: Ints, normalization: Literal[0, 1, 2], onesided: bool) -> Value:
    op, x = (ops.RDFT, x) if onesided else (ops.DFT, pairs.from_real(x))
    return _transform(op, x, dim, (), normalization / 2)


@extractor(f"{COMPLEX}aten._fft_c2r")
def complex_to_real(
    x: Value, dim: Ints, normalization: Literal[0, 1, 2], last_dim_size: Size, is_real: bool
) -> Value:
    return _transform(ops.IRDFT, x, dim, [*[-1] * len(dim[1:]), last_dim_size], normalization / 2)


@extractor.each({"aten.fft_fftshift": 1, "aten.fft_ifftshift": -1})
def fftshift(direction: int, x: Value, dim: Axes = ()) -> Value:
    for axis in axes_of(x, dim):
        x = roll(x, size(x, axis) / 2 * direction, axis)
    return x


@extractor("aten.fft_fftfreq", "aten.fft_rfftfreq")
def fftfreq(n: Size, node: SourceNode, d: float = 1) -> Value:
    count = typed(n, types.i64)
    bins = (
        arange(count / 2 + 1)
        if "rfft" in node.operator
        else (arange(n) + count / 2) % count - count / 2
    )
    return cast(bins, result_type(node)) / (cast(count, result_type(node)) * d)


def _centred(window: Value | None, length: int | None, n_fft: int, like: Value) -> Value:
    window = full([length or n_fft], 1, like.type) if window is None else cast(window, like.type)
    spare = n_fft - size(window, 0)
    return pad_axis(window, 0, spare / 2, spare - spare / 2)


@extractor("aten.stft")
def stft(
    x: Value,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Value | None = None,
    normalized: bool = False,
    onesided: bool = True,
    return_complex: bool = True,
    align_to_window: Literal[False] = False,
) -> Value:
    """torch.stft has padded the signal already."""
    pieces = frames(x, -1, n_fft, hop_length or n_fft // 4) * _centred(window, win_length, n_fft, x)
    return swap_axes(real_to_complex(pieces, (-1,), 1 if normalized else 0, onesided), -3, -2)


@extractor(f"{COMPLEX}aten.istft")
def istft(
    x: Value,
    n_fft: int,
    is_real: bool,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Value | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: Size | None = None,
    return_complex: Literal[False] = False,
) -> Value:
    """The frames are added where they overlap, and divided by the sum of the squared windows."""
    hop, weights = (
        hop_length or n_fft // 4,
        ops.Unsqueeze(_centred(window, win_length, n_fft, x), [1]),
    )
    spectra = slice_axis(unsqueeze(x, range(4 - x.rank)), 1, 0, n_fft // 2 + 1)
    pieces = _transform(ops.IRDFT, spectra, [1], [n_fft], 0.5 if normalized else 1)
    total, margin = (size(x, -2) - 1) * hop + n_fft, n_fft // 2 if center else 0
    squares = ops.Broadcast(weights * weights, vector(1, 1, size(x, -2)))
    sums, envelope = (
        fold(y, vector(total), vector(n_fft), Window((n_fft,), (hop,), (1,), (0,), (0,)))
        for y in (pieces * weights, squares)
    )
    y = slice_axis(
        sums / envelope, 2, margin, total - margin if length is None else margin + length
    )
    y = y if length is None else pad_axis(y, 2, 0, length - size(y, 2))
    return ops.Squeeze(y, [1] if x.rank == 4 else [0, 1])


def _phases(length: Size, periodic: bool, node: SourceNode) -> Value:
    """From 0 to 1 across a window. A single cell lies at its peak."""
    type, count = (
        types.f64 if result_type(node) is types.f64 else types.f32,
        typed(length, types.i64),
    )
    return ops.Select(
        count > 1, arange(count, type) / cast(count if periodic else count - 1, type), 0.5
    )


@extractor("aten.hamming_window")
def hamming_window(
    window_length: Size,
    node: SourceNode,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
) -> Value:
    y = alpha - ops.Cos(_phases(window_length, periodic, node) * (2 * pi)) * beta
    return ops.Select(size(y, 0) > 1, y, 1)


@extractor("aten.hann_window")
def hann_window(window_length: Size, node: SourceNode, periodic: bool = True) -> Value:
    return hamming_window(window_length, node, periodic, 0.5, 0.5)


@extractor("aten.blackman_window")
def blackman_window(window_length: Size, node: SourceNode, periodic: bool = True) -> Value:
    angles = _phases(window_length, periodic, node) * (2 * pi)
    return 0.42 - ops.Cos(angles) * 0.5 + ops.Cos(angles * 2) * 0.08


@extractor("aten.bartlett_window")
def bartlett_window(window_length: Size, node: SourceNode, periodic: bool = True) -> Value:
    return 1 - ops.Abs(_phases(window_length, periodic, node) * 2 - 1)
