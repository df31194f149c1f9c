"""From windows back to the cells that they were taken from."""

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    element_count,
    flat_indices,
    full,
    shape_of,
    size,
    sizes,
    vector,
)
from moconv.lowerings.padding import Window


def unpool(x: Value, indices: Value, shape: Value) -> Value:
    """Zeros of this shape, with the elements of x at their indices in the flattened result."""
    zeros = full(vector(element_count(shape)), 0, x.type)
    places, values = ops.Reshape(indices, [-1]), ops.Reshape(x, [-1])
    return ops.Reshape(ops.ScatterElementsUpdate(zeros, places, values, 0), shape)


def unpool_planes(x: Value, indices: Value, plane: Value) -> Value:
    """As `unpool`, with indices that count within a plane of these sizes, which ends the shape."""
    planes = sizes(x, range(x.rank - len(plane.elements())))
    starts = along(flat_indices(planes) * element_count(plane), 0, x.rank)
    return unpool(x, cast(indices, types.i64) + starts, vector(planes, plane))


def fold(x: Value, image_shape: Value, block_shape: Value, w: Window) -> Value:
    """An image from [batch, channels * block, positions], summed where the blocks overlap.

    The window gives the strides, dilations and pads. Its kernel does not count.
    """
    rank = len(w.strides)
    padded = image_shape + w.pads_begin + w.pads_end
    positions = (padded - (block_shape - 1) * w.dilations - 1) / w.strides + 1
    cells = constant(0)
    for axis in range(rank):
        taps, steps = (arange(ops.Gather(counts, axis, 0)) for counts in (block_shape, positions))
        cells = (
            cells * ops.Gather(padded, axis, 0)
            + along(taps * w.dilations[axis], axis, 2 * rank)
            + along(steps * w.strides[axis], rank + axis, 2 * rank)
        )
    cells = ops.Reshape(cells, [-1])
    columns = ops.Reshape(x, vector(-1, size(cells, 0)))
    zeros = full(vector(size(columns, 0), element_count(padded)), 0, x.type)
    places = ops.Broadcast(cells, shape_of(columns))
    sums = ops.ScatterElementsUpdate(zeros, places, columns, 1, reduction="sum")
    image = ops.Reshape(sums, vector(size(x, 0), -1, padded))
    return ops.Slice(
        image, w.pads_begin, image_shape + w.pads_begin, [1] * rank, range(2, 2 + rank)
    )
