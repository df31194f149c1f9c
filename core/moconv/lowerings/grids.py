"""Grids of points from -1 to 1, and sampling at them."""

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    move_axis,
    size,
    sizes,
    unsqueeze,
    vector,
)
from moconv.lowerings.deformable import sample_linearly


def grid_sample(x: Value, grid: Value, mode: str, padding_mode: str, align_corners: bool) -> Value:
    """As GridSample, for any number of spatial axes."""
    if x.shape is None or x.rank == 4:
        return ops.GridSample(
            x, grid, align_corners=align_corners, mode=mode, padding_mode=padding_mode
        )
    if mode == "bicubic":
        raise ConversionError("cubic sampling is supported only for images")
    listed = ops.Reshape(grid, vector(size(grid, 0), 1, 1, -1, size(grid, -1)))
    points = [
        _in_cells(ops.Gather(listed, 1 - axis, -1), size(x, axis), align_corners, padding_mode)
        for axis in range(2, x.rank)
    ]
    y = sample_linearly(x, [ops.Round(p) for p in points] if mode == "nearest" else points, 1)
    return ops.Reshape(
        move_axis(y, -1, 1), vector(sizes(x, [0, 1]), sizes(grid, range(1, x.rank - 1)))
    )


def _in_cells(places: Value, count: Value, align_corners: bool, padding_mode: str) -> Value:
    """From -1 and 1 at the ends of an axis to the numbers of its cells."""
    last = cast(count - 1, places.type)
    if padding_mode == "reflection":
        places = 1 - ops.Abs((places + 1) % 4 - 2)
    cells = (places + 1) / 2 * last if align_corners else ((places + 1) * (last + 1) - 1) / 2
    return cells if padding_mode == "zeros" else ops.Minimum(ops.Maximum(cells, 0), last)


def affine_grid(theta: Value, shape: Value, align_corners: bool) -> Value:
    """The grid for a result of this shape, under the map [batch, axes, axes + 1].

    The map takes the last axis first.
    """
    rank = len(shape.elements()) - 2
    columns = ops.Split(unsqueeze(theta, range(1, 1 + rank)), -1, num_splits=rank + 1)
    grid = ops.Squeeze(columns[-1], [-1])
    for axis, column in enumerate(reversed(columns[:-1])):
        count = ops.Gather(shape, 2 + axis, 0)
        cells, length = arange(count, theta.type), cast(count, theta.type)
        places = (
            2 * cells / ops.Maximum(length - 1, 1) if align_corners else (2 * cells + 1) / length
        )
        grid = grid + along(places - 1, 1 + axis, rank + 2) * ops.Squeeze(column, [-1])
    return grid
