"""Resizing by a filter that may widen with the scale."""

from collections.abc import Callable
from functools import partial
from math import pi

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import along, arange, cast, size
from moconv.lowerings.sampling import cubic_weights
from moconv.plugin import Extractors

extractor = Extractors()


def _lanczos(radius: int, d: Value) -> Value:
    waves = ops.Sin(d * pi) * ops.Sin(d * (pi / radius)) * radius / (d * d * pi**2)
    return ops.Select(d <= 1e-3, 1, waves)


def _mitchell(d: Value) -> Value:
    far = ((d * (-7 / 18) + 2) * d - 10 / 3) * d + 16 / 9
    return ops.Select(d >= 1, far, (d * (7 / 6) - 2) * d * d + 8 / 9)


_KERNELS: dict[str, tuple[float, Callable[[Value], Value]]] = {
    **{f"lanczos{radius}": (radius, partial(_lanczos, radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda d: ops.Exp(d * d * -2)),
    "box": (1, lambda d: (ops.Sign(0.5 - d) + 1) / 2),
    "triangle": (1, lambda d: 1 - d),
    "keyscubic": (2, partial(cubic_weights, a=-0.5)),
    "mitchellcubic": (2, _mitchell),
}
"""The radius, and the weight at a distance within it."""


def _blended(x: Value, axis: int, cells: Value, weights: Value) -> Value:
    """The cells and their weights are [output, tap]."""
    inside = ops.Minimum(ops.Maximum(cast(cells, types.i64), 0), size(x, axis) - 1)
    return ops.ReduceSum(ops.Gather(x, inside, axis) * along(weights, axis, 5), [axis + 1])


def _outputs(counts: Value, axis: int) -> Value:
    return ops.Unsqueeze(arange(cast(ops.Gather(counts, axis - 1, 0), types.i64), types.f32), [1])


def _taps(first: Value, span: Value) -> Value:
    return ops.Floor(first) + arange(cast(ops.Ceiling(span), types.i64) + 1, types.f32)


@extractor("ResizeArea")
def area(x: Value, counts: Value, *, align_corners: bool = False) -> Value:
    x = cast(x, types.f32)
    for axis in (1, 2):
        count = size(places := _outputs(counts, axis), 0)
        corner = cast(count > 1, types.i64) if align_corners else 0
        step = cast(size(x, axis) - corner, types.f32) / cast(count - corner, types.f32)
        cells = _taps(start := places * step, step)
        overlaps = ops.Minimum(cells + 1, (places + 1) * step) - ops.Maximum(cells, start)
        x = _blended(x, axis, cells, ops.ReLU(overlaps) / step)
    return x


@extractor("ScaleAndTranslate")
def scale_and_translate(
    x: Value,
    counts: Value,
    scales: Value,
    shifts: Value,
    *,
    antialias: bool = True,
    kernel_type: str = "lanczos3",
) -> Value:
    if kernel_type not in _KERNELS:
        raise ConversionError(f"the kernel {kernel_type!r} is not one of {', '.join(_KERNELS)}")
    (radius, kernel), x = _KERNELS[kernel_type], cast(x, types.f32)
    for axis in (1, 2):
        step, length = 1 / ops.Gather(scales, axis - 1, 0), cast(size(x, axis), types.f32)
        centres = (_outputs(counts, axis) + 0.5) * step - ops.Gather(shifts, axis - 1, 0) * step
        width = ops.Maximum(step, 1) if antialias else constant(1.0)
        cells = _taps(centres - width * radius - 0.5, width * (2 * radius))
        d = ops.Abs((cells + 0.5 - centres) * (1 / width))
        is_read = (
            (d < radius) & (cells >= 0) & (cells < length) & (centres >= 0) & (centres <= length)
        )
        weights = ops.Select(is_read, kernel(d), 0)
        total = ops.ReduceSum(weights, [1], keep_dims=True)
        x = _blended(x, axis, cells, weights / ops.Select(ops.Equal(total, 0), 1, total))
    return x
