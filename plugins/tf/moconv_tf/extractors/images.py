"""Colour spaces and warps."""

from collections.abc import Callable
from typing import Literal

from moconv import ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.arithmetic import trunc
from moconv.lowerings.basics import along, arange, cast, concat, pad_axis, size, vector
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("RGBToHSV")
def rgb_to_hsv(x: Value) -> Value:
    r, g, b = ops.Split(x, -1, num_splits=3)
    value = ops.Maximum(ops.Maximum(r, g), b)
    spread = value - ops.Minimum(ops.Minimum(r, g), b)
    sixths = ops.Select(
        ops.Equal(r, value),
        (g - b) / spread,
        ops.Select(ops.Equal(g, value), (b - r) / spread + 2, (r - g) / spread + 4),
    )
    hue = ops.Select(spread > 0, ops.Select(sixths < 0, sixths + 6, sixths) / 6, 0)
    return concat([hue, ops.Select(value > 0, spread / value, 0), value], -1)


@extractor("HSVToRGB")
def hsv_to_rgb(x: Value) -> Value:
    hue, saturation, value = ops.Split(x, -1, num_splits=3)
    pure = ops.Abs(hue * 6 - [3, 2, 4]) * [1, -1, -1] + [-1, 2, 2]
    return (1 - saturation + saturation * ops.Clamp(pure, min=0.0, max=1.0)) * value


@extractor("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def projective_transform(
    images: Value,
    transforms: Value,
    counts: Value,
    fill: Value | None = None,
    *,
    dtype: ElementType,
    interpolation: Literal["NEAREST", "BILINEAR"],
    fill_mode: Literal["CONSTANT", "NEAREST", "REFLECT", "WRAP"] = "CONSTANT",
) -> Value:
    """Each transform has the first eight numbers of a matrix that maps an output to an input."""
    fill = constant(0.0) if fill is None else fill
    rows, columns = (arange(cast(ops.Gather(counts, at, 0), types.i64), types.f32) for at in (0, 1))
    matrix = ops.Reshape(pad_axis(transforms, 1, 0, 1, 1), [-1, 1, 1, 3, 3])
    a, b, c = ops.Split(matrix, 4, num_splits=3)
    mapped = a * along(columns, 2, 5) + b * along(rows, 1, 5) + c
    x, y, depth = (ops.Gather(mapped, at, 3) for at in range(3))
    height, width = (cast(size(images, axis), types.f32) for axis in (1, 2))
    x, y = _folded_in(x / depth, width, fill_mode), _folded_in(y / depth, height, fill_mode)
    pixels = ops.Reshape(cast(images, types.f32), vector(-1, size(images, 3)))
    first_rows = along(arange(size(images, 0)), 0, 4) * size(images, 1)

    def read(row: Value, column: Value) -> Value:
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        down, across = (cast(ops.Select(is_inside, at, 0), types.i64) for at in (row, column))
        cells = ops.Squeeze((first_rows + down) * size(images, 2) + across, [3])
        return ops.Select(is_inside, ops.Gather(pixels, cells, 0), fill)

    def between(place: Value, at: Callable[[Value], Value]) -> Value:
        if interpolation == "NEAREST":
            return at(ops.Sign(place) * ops.Floor(ops.Abs(place) + 0.5))
        below = ops.Floor(place)
        return at(below) * (below + 1 - place) + at(below + 1) * (place - below)

    warped = between(y, lambda row: between(x, lambda column: read(row, column)))
    return cast(ops.Select(ops.Equal(depth, 0), fill, warped), dtype)


def _folded_in(place: Value, length: Value, mode: str) -> Value:
    """WRAP counts its turns by one cell less than it moves, as TensorFlow does."""
    if mode == "CONSTANT":
        return place
    if mode == "REFLECT":
        place = place % (2 * length)
        place = ops.Select(place >= length, 2 * length - place - 1, place)
    if mode == "WRAP":
        turns = trunc(place / ops.Maximum(length - 1, 1))
        turns = ops.Select(place < 0, turns - 1, ops.Select(place > length - 1, turns, 0))
        place = place - turns * length
    return ops.Minimum(ops.Maximum(place, 0), length - 1)
