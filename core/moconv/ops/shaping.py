"""Ops that read a shape, or give elements another one without moving them."""

from math import prod

from moconv.errors import ConversionError
from moconv.graph import Dim, Dims, Range, Shape, Value, op
from moconv.graph.dims import as_size, format_shape, may_equal, product, static, unknown_dims
from moconv.graph.types import i64
from moconv.ops.checks import known_axes, rank_without


@op(opset="opset3", type=i64, fixed={"output_type": i64}, reads_shape=True, evaluate=list)
def ShapeOf(x: Value) -> Shape:
    """The sizes of x's axes, as a vector."""
    return (Range(),) if x.shape is None else (x.rank,)


@op(opset="opset1", reshapes=True)
def Reshape(x: Value, target: Value, *, special_zero: bool = False) -> Shape:
    """The elements of x, in their order, under another shape.

    A target of -1 takes what is left over; with `special_zero`, a 0 keeps the input's size.
    """
    sizes = target.elements()
    if sizes.count(-1) > 1:
        raise ConversionError(f"the new shape {format_shape(sizes)} holds more than one -1")
    for axis, size in enumerate(sizes):
        if special_zero and size == 0:
            if x.shape is not None and axis >= x.rank:
                raise ConversionError(f"the new shape copies axis {axis}, which does not exist")
            sizes[axis] = Range() if x.shape is None else x.shape[axis]
        elif size != -1:
            sizes[axis] = Range() if isinstance(size, Range) and size.low < 0 else as_size(size)
    if -1 in sizes:
        axis = sizes.index(-1)
        others = sizes[:axis] + sizes[axis + 1 :]
        sizes[axis] = Range() if x.shape is None else _left_over(x.shape, others)
    if x.shape is not None and not may_equal(product(x.dims), product(sizes)):
        shapes = f"{format_shape(x.shape)} to {format_shape(target.elements())}"
        raise ConversionError(f"cannot reshape {shapes}: the numbers of elements differ")
    return tuple(sizes)


def _left_over(dims: Dims, taken: list[Dim]) -> Dim:
    remaining = list(dims)
    divisors = []
    for dim in taken:
        if dim in remaining:
            remaining.remove(dim)
        elif isinstance(dim, int) and dim:
            divisors.append(dim)
        else:
            return Range()
    count = prod(dim for dim in remaining if isinstance(dim, int))
    ranges = product(dim for dim in remaining if isinstance(dim, Range))
    whole, part = divmod(count, prod(divisors))
    return as_size(ranges * count // prod(divisors) if part else ranges * whole)


@op(opset="opset1", reshapes=True)
def Squeeze(x: Value, axes: Value) -> Shape:
    """x without these axes, whose size must be 1."""
    if static(axes.elements()) is None:
        return unknown_dims(rank_without(x, axes))
    dropped = known_axes(axes, x.rank)
    for axis in dropped:
        if not may_equal(x.dims[axis], 1):
            raise ConversionError(f"cannot squeeze axis {axis}, whose size is {x.dims[axis]}")
    return tuple(dim for axis, dim in enumerate(x.dims) if axis not in dropped)


@op(opset="opset1", reshapes=True)
def Unsqueeze(x: Value, axes: Value) -> Shape:
    """x with new axes of size 1 at these places of the result."""
    if static(axes.elements()) is None:
        return unknown_dims(x.rank + len(axes.elements()))
    dims = list(x.dims)
    for axis in sorted(known_axes(axes, x.rank + len(axes.elements()))):
        dims.insert(axis, 1)
    return tuple(dims)
