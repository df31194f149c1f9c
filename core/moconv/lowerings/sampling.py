"""Resampling along one axis, spelled out with Gather. It has every variant that resizing has."""

from typing import Literal, NamedTuple, TypeAlias

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import along, arange, cast, size

Mode: TypeAlias = Literal["nearest", "linear", "cubic"]
"""How a sample is made of the cells around it."""
Coordinates: TypeAlias = Literal[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
    "tf_half_pixel_for_nn", "tf_crop_and_resize",
]  # fmt: skip
"""Where an output cell lies in the input, by the names of ONNX's Resize."""
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"]
"""Which cell is the nearest. `simple` rounds down when enlarging, and else up."""

_TIE = 1e-6  # a coordinate this close to a half is one: the scale's rounding has moved it


class Sampling(NamedTuple):
    """How an output cell finds its value. The fields are the attributes of ONNX's Resize."""

    mode: Mode = "nearest"
    coordinates: Coordinates = "half_pixel"
    rounding: Rounding = "round_prefer_floor"
    cubic_a: float = -0.75
    antialias: bool = False
    exclude_outside: bool = False
    extrapolation: float = 0.0


class Stretch(NamedTuple):
    """What happens to one axis. All are scalars; the crop's ends are fractions of the length."""

    axis: int
    cells: Value
    scale: Value
    crop: tuple[Value, Value] | None = None


def resample(x: Value, stretch: Stretch, sampling: Sampling) -> tuple[Value, Value | None]:
    """x resized along one axis and, for a crop, which of the new cells lie outside the input."""
    axis = stretch.axis
    last = cast(size(x, axis) - 1, types.f32)
    places = _places(stretch, last, sampling.coordinates)

    def read(cells: Value) -> Value:
        return ops.Gather(x, cast(ops.Minimum(ops.Maximum(cells, 0), last), types.i32), axis)

    if sampling.mode == "nearest":
        y = read(_rounded(places, stretch.scale, sampling.rounding))
    else:
        cells, weights = _taps(places, last, stretch.scale, sampling)
        y = ops.ReduceSum(read(cells) * along(cast(weights, x.type), axis, x.rank + 1), [axis + 1])
    if stretch.crop is None:
        return y, None
    return y, along((places < 0) | (places > last), axis, x.rank)


def cubic_weights(d: Value, a: float) -> Value:
    """Keys' cubic kernel with the parameter a, at distances from its centre."""
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
    return ops.Select(d <= 1, near, ops.Select(d < 2, far, 0))


def _places(stretch: Stretch, last: Value, coordinates: Coordinates) -> Value:
    """Where each output cell lies in the input."""
    i, count, scale = (
        arange(stretch.cells, types.f32),
        cast(stretch.cells, types.f32),
        stretch.scale,
    )
    if stretch.crop is not None:
        start, end = stretch.crop
        spaced = start * last + i * (end - start) * last / ops.Maximum(count - 1, 1)
        return ops.Select(count > 1, spaced, 0.5 * (start + end) * last)
    if coordinates == "align_corners":
        return i * last / ops.Maximum(count - 1, 1)
    if coordinates == "asymmetric":
        return i / scale
    if coordinates == "tf_half_pixel_for_nn":
        return ops.Select(ops.Equal(scale, 1), i, (i + 0.5) / scale)
    centred = (i + 0.5) / scale - 0.5
    if coordinates == "pytorch_half_pixel":
        return ops.Select(count > 1, centred, 0)
    if coordinates == "half_pixel_symmetric":
        return centred + (last + 1) / 2 * (1 - count / (scale * (last + 1)))
    return centred


def _rounded(places: Value, scale: Value, rounding: Rounding) -> Value:
    below = ops.Floor(places)
    if rounding == "floor":
        return below
    if rounding == "ceil":
        return ops.Ceiling(places)
    if rounding == "simple":
        return ops.Select(scale < 1, ops.Ceiling(places), below)
    threshold = 0.5 + (_TIE if rounding == "round_prefer_floor" else -_TIE)
    return below + cast(places - below > threshold, types.f32)


def _taps(places: Value, last: Value, scale: Value, sampling: Sampling) -> tuple[Value, Value]:
    """The cells that each place reads, and their weights: both [places, taps]."""
    radius = 1 if sampling.mode == "linear" else 2
    narrowing = ops.Minimum(scale, 1) if sampling.antialias else constant(1.0)
    reach = ops.Ceiling(radius / narrowing)
    places = ops.Unsqueeze(places, [1])
    cells = ops.Floor(places) + (arange(cast(reach, types.i64) * 2, types.f32) - (reach - 1))
    d = ops.Abs(cells - places) * narrowing
    if sampling.mode == "linear":
        weights = ops.Maximum(1 - d, 0)
    else:
        weights = cubic_weights(d, sampling.cubic_a)
    if sampling.exclude_outside:
        weights = ops.Select((cells >= 0) & (cells <= last), weights, 0)
    if sampling.exclude_outside or sampling.antialias:
        total = ops.ReduceSum(weights, [1], keep_dims=True)
        weights = weights / ops.Select(ops.Equal(total, 0), 1, total)
    return cells, weights
