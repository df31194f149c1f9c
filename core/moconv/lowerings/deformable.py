"""Deformable convolution, whose taps are moved by offsets that the model computes."""

from itertools import product
from math import prod

import numpy as np

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, constant, types
from moconv.graph.dims import same
from moconv.lowerings.basics import along, arange, cast, size, sizes, vector
from moconv.lowerings.convolution import convolution
from moconv.lowerings.padding import Window


def deformable_convolution(
    x: Value,
    weights: Value,
    offsets: Value,
    mask: Value | None,
    window: Window,
    groups: int = 1,
    offset_groups: int = 1,
) -> Value:
    """The offsets' channels are [offset group, tap, axis], and the mask's [offset group, tap]."""
    for count, divisor in ((x.dims[1], offset_groups), (weights.dims[0], groups)):
        if divisor < 1 or (isinstance(count, int) and count % divisor):
            raise ConversionError(f"{count} channels do not divide into {divisor} groups")
    rank, taps = len(window.kernel), prod(window.kernel)
    if rank == 2:
        return ops.DeformableConvolution(
            x, offsets, weights, *([] if mask is None else [mask]),
            group=groups, deformable_group=offset_groups, **window.attributes("kernel"),
        )  # fmt: skip

    # OpenVINO has this op for images alone. Elsewhere, sample each tap and convolve pointwise.
    positions = vector(*(window.positions(x, axis) for axis in range(rank)))
    expected = (x.dims[0], offset_groups * taps * rank, *positions.elements())
    if offsets.rank != x.rank:
        raise ConversionError(f"the offsets must have {x.rank} axes, but are {offsets.describe()}")
    for found, wanted in zip(offsets.dims, expected, strict=True):
        same(found, wanted, "the size of the offsets and the expected one")
    batch = size(x, 0)
    shifts = ops.Reshape(offsets, vector(batch, offset_groups, taps, rank, positions))
    points = [
        ops.Gather(shifts, axis, 3) + _resting_places(x, window, axis) for axis in range(rank)
    ]
    samples = _sampled(x, points, offset_groups)
    if mask is not None:
        samples = samples * ops.Reshape(mask, vector(batch, offset_groups, 1, taps, positions))
    ones, zeros = (1,) * rank, (0,) * rank
    return convolution(
        ops.Reshape(samples, vector(batch, -1, positions)),
        ops.Reshape(weights, [0, -1, *ones], special_zero=True),
        Window(ones, ones, ones, zeros, zeros),
        groups,
    )


def _resting_places(x: Value, window: Window, axis: int) -> Value:
    """Where each tap reads along one axis before it moves. It broadcasts to [tap, *positions]."""
    rank = len(window.kernel) + 1
    taps = constant(np.indices(window.kernel)[axis].ravel() * window.dilations[axis], types.i64)
    starts = arange(window.positions(x, axis)) * window.strides[axis] - window.pads(x, axis)[0]
    return cast(along(taps, 0, rank) + along(starts, axis + 1, rank), x.type)


def _sampled(x: Value, points: list[Value], groups: int) -> Value:
    """Interpolate linearly, with zeros outside. The result is [batch, group, channel, tap, ...]."""
    flat = ops.Reshape(x, vector(size(x, 0), groups, size(x, 1) / groups, -1))
    neighbours = []
    for axis, point in enumerate(points, 2):
        length, below = size(x, axis), ops.Floor(point)
        stride = ops.ReduceProd(vector(1, sizes(x, range(axis + 1, x.rank))), [0])
        pair = []
        for cell, weight in ((below, 1 - (point - below)), (below + 1, point - below)):
            index = cast(cell, types.i64)
            is_inside = (index >= 0) & (index < length)
            pair.append(
                (ops.Select(is_inside, index, 0) * stride, ops.Select(is_inside, weight, 0))
            )
        neighbours.append(pair)
    terms = []
    for (index, weight), *others in product(*neighbours):
        for other_index, other_weight in others:
            index, weight = index + other_index, weight * other_weight
        terms.append(ops.Gather(flat, index, 3, batch_dims=2) * ops.Unsqueeze(weight, [2]))
    return sum(terms[1:], terms[0])
