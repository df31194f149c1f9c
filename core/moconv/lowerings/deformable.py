"""Deformable convolution, whose taps are moved by offsets that the model computes."""

from functools import reduce
from itertools import product
from math import prod

import numpy as np

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, types
from moconv.lowerings.basics import along, arange, cast, concat, move_axis, size, sizes, vector
from moconv.lowerings.convolution import convolution
from moconv.lowerings.padding import Window
from moconv.ops.checks import check_dims


def deformable_convolution(
    x: Value,
    weights: Value,
    offsets: Value,
    mask: Value | None,
    window: Window,
    groups: int = 1,
    offset_groups: int = 1,
    fades_at_edges: bool = True,
) -> Value:
    """A convolution whose taps are moved by the offsets, and weighted by the mask.

    The offsets' channels are [offset group, tap, axis], and the mask's [offset group, tap].

    Without `fades_at_edges`, which only images can do without, a sample before the first cell is
    zero, and one less than a cell past the last takes that cell's value.
    """
    channels = None if x.shape is None else x.shape[1]
    for count, divisor in ((channels, offset_groups), (weights.dims[0], groups)):
        if divisor < 1 or (isinstance(count, int) and count % divisor):
            raise ConversionError(f"{count} channels do not divide into {divisor} groups")
    rank, taps = len(window.kernel), prod(window.kernel)
    if rank == 2:
        return ops.DeformableConvolution(
            x, offsets, weights, *([] if mask is None else [mask]),
            group=groups, deformable_group=offset_groups,
            bilinear_interpolation_pad=fades_at_edges, **window.attributes("kernel"),
        )  # fmt: skip

    # OpenVINO has this op for images alone. Elsewhere, sample each tap and convolve pointwise.
    positions = vector(*(window.positions(x, axis) for axis in range(rank)))
    for what, value, count in (("offsets", offsets, taps * rank), ("mask", mask, taps)):
        if value is not None:
            check_dims(value, (x.dims[0], offset_groups * count, *positions.elements()), what)
    batch = size(x, 0)
    shifts = ops.Reshape(offsets, vector(batch, offset_groups, taps, rank, -1))
    points = [
        ops.Gather(shifts, axis, 3) + _resting_places(x, window, positions, axis)
        for axis in range(rank)
    ]
    samples = sample_linearly(x, points, offset_groups)
    if mask is not None:
        samples = samples * ops.Reshape(mask, vector(batch, offset_groups, taps, -1, 1))
    ones, zeros = (1,) * rank, (0,) * rank
    return convolution(
        ops.Reshape(move_axis(samples, -1, 2), vector(batch, -1, positions)),
        ops.Reshape(weights, [0, -1, *ones], special_zero=True),
        Window(ones, ones, ones, zeros, zeros),
        groups,
    )


def _resting_places(x: Value, window: Window, positions: Value, axis: int) -> Value:
    """Where each tap reads along one axis before it moves: [tap, flattened position]."""
    taps = np.indices(window.kernel)[axis].reshape(-1, 1) * window.dilations[axis]
    steps = along(arange(ops.Gather(positions, axis, 0)), axis, len(window.kernel))
    starts = ops.Reshape(ops.Broadcast(steps, positions), [-1]) * window.strides[axis]
    return cast(starts + (taps - window.pads_begin[axis]), x.type)


def sample_linearly(x: Value, points: list[Value], groups: int) -> Value:
    """x interpolated linearly at some points, with zeros outside it.

    There is a tensor of coordinates for each spatial axis, [batch, group, tap, position]. The
    result has those axes, and then the channels of a group.
    """
    grouped = ops.Reshape(x, vector(size(x, 0), groups, -1, sizes(x, range(2, x.rank))))
    grouped = move_axis(grouped, 2, -1)
    neighbours = []
    for axis, point in enumerate(points, 2):
        point = ops.Unsqueeze(point, [-1])
        below, last = ops.Floor(point), cast(size(x, axis) - 1, x.type)
        pair = []
        for cell, weight in ((below, 1 - (point - below)), (below + 1, point - below)):
            is_inside = (cell >= 0) & (cell <= last)
            index = cast(ops.Select(is_inside, cell, 0), types.i32)
            pair.append((index, ops.Select(is_inside, weight, 0)))
        neighbours.append(pair)
    terms = []
    for corner in product(*neighbours):
        indices, shares = zip(*corner, strict=True)
        cells = ops.GatherND(grouped, concat(indices, -1), batch_dims=2)
        terms.append(reduce(ops.Multiply, shares, cells))
    return reduce(ops.Add, terms)
