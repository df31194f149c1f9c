"""Resizing and cropping of images."""

from collections.abc import Callable
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.graph.dims import static
from moconv.lowerings.basics import along, arange, cast, require, size, sizes, vector
from moconv.lowerings.layouts import channels_first, in_layout
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Coordinates, Sampling
from moconv.plugin import Extractors

extractor = Extractors()

_LARGEST_EXACT_FACTOR = 32
"""Up to this whole factor, TensorFlow's floats pick the cells that exact arithmetic does."""


def _resized(x: Value, counts: Value, sampling: Sampling) -> Value:
    return in_layout(
        resize(channels_first(x, "NHWC"), (2, 3), sampling, cast(counts, types.i64)), "NHWC"
    )


def _check(x: Value, counts: Value, align_corners: bool, half_pixel_centers: bool) -> Coordinates:
    if x.rank != 4 or counts.shape != (2,) or (align_corners and half_pixel_centers):
        raise ConversionError("it needs images, two sizes, and at most one way to align them")
    return (
        "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    )


@extractor("ResizeBilinear")
def bilinear(
    x: Value, counts: Value, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    coordinates = _check(x, counts, align_corners, half_pixel_centers)
    return _resized(cast(x, types.f32), counts, Sampling("linear", coordinates))


@extractor("ResizeBicubic")
def bicubic(
    x: Value, counts: Value, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """Half-pixel centres came with another kernel."""
    sampling = Sampling("cubic", _check(x, counts, align_corners, half_pixel_centers))
    if half_pixel_centers:
        sampling = sampling._replace(cubic_a=-0.5, exclude_outside=True)
    return _resized(cast(x, types.f32), counts, sampling)


@extractor("ResizeNearestNeighbor")
def nearest(
    x: Value, counts: Value, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """At ties the cell depends on the very float operations, so they are TensorFlow's own."""
    _check(x, counts, align_corners, half_pixel_centers)
    counts = cast(counts, types.i64)
    if not align_corners and (whole := _whole_multiples(x, counts)) is not None:
        return _resized(x, whole, Sampling("nearest", "asymmetric", "floor"))
    for axis in (1, 2):
        length, count = size(x, axis), ops.Gather(counts, axis - 1, 0)
        corner = cast(count > 1, types.i64) if align_corners else 0
        scale = cast(length - corner, types.f32) / cast(count - corner, types.f32)
        places = (arange(count, types.f32) + (0.5 if half_pixel_centers else 0)) * scale
        cells = ops.Floor(places + 0.5 if align_corners else places)
        x = ops.Gather(x, ops.Minimum(cast(cells, types.i64), length - 1), axis)
    return x


def _whole_multiples(x: Value, counts: Value) -> Value | None:
    """The counts, pinned to being whole multiples of x's sizes, if they are."""
    lengths, product = x.dims[1:3], counts
    while product.producer and product.producer.op is ops.Convert:
        product = product.producer.inputs[0]
    if (node := product.producer) and node.op is ops.Multiply and product.type.is_integer:
        pairs = (node.inputs, node.inputs[::-1])
        factors = [
            b.ints("factors") for a, b in pairs if b.tensor and tuple(a.elements()) == lengths
        ]
    elif (before := static(lengths)) and (after := static(counts.elements())) and min(before) > 0:
        factors = [tuple(0 if a % b else a // b for a, b in zip(after, before, strict=True))]
    else:
        return None
    if not factors or not 1 <= min(factors[0]) <= max(factors[0]) <= _LARGEST_EXACT_FACTOR:
        return None
    return require(counts, ops.Equal(counts, sizes(x, (1, 2)) * factors[0]))


@extractor("CropAndResize")
def crop_and_resize(
    images: Value,
    boxes: Value,
    image_of_box: Value,
    counts: Value,
    *,
    method: Literal["bilinear", "nearest"] = "bilinear",
    extrapolation_value: float = 0,
) -> Value:
    """Rows are [boxes, height, 1] and columns [boxes, 1, width]."""
    pixels = ops.Reshape(cast(images, types.f32), vector(-1, size(images, 3)))
    first_row = along(cast(image_of_box, types.i64), 0, 3) * size(images, 1)

    def read(row: Value, column: Value) -> Value:
        return ops.Gather(
            pixels,
            (first_row + cast(row, types.i64)) * size(images, 2) + cast(column, types.i64),
            0,
        )

    def between(place: Value, at: Callable[[Value], Value]) -> Value:
        if method == "nearest":
            return at(ops.Floor(place + 0.5))
        low = at(ops.Floor(place))
        return low + (at(ops.Ceiling(place)) - low) * ops.Unsqueeze(place - ops.Floor(place), [3])

    (rows, in_rows), (columns, in_columns) = (
        _crop_places(images, boxes, counts, axis) for axis in (0, 1)
    )
    y = between(rows, lambda row: between(columns, lambda column: read(row, column)))
    return ops.Select(ops.Unsqueeze(in_rows & in_columns, [3]), y, extrapolation_value)


def _crop_places(images: Value, boxes: Value, counts: Value, axis: int) -> tuple[Value, Value]:
    """Where each box samples along an axis, clamped, and whether that was within the image."""
    start, end = (ops.Gather(boxes, [at], 1) for at in (axis, axis + 2))
    count, last = (
        cast(ops.Gather(counts, axis, 0), types.i64),
        cast(size(images, axis + 1) - 1, types.f32),
    )
    step = (end - start) * last / cast(ops.Maximum(count - 1, 1), types.f32)
    spaced = start * last + arange(count, types.f32) * step
    places = ops.Unsqueeze(ops.Select(count > 1, spaced, 0.5 * (start + end) * last), [2 - axis])
    return ops.Minimum(ops.Maximum(places, 0), last), (places >= 0) & (places <= last)
