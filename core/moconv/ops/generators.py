"""Ops that make a tensor from a few numbers."""

from math import ceil

import numpy as np

from moconv.errors import ConversionError
from moconv.graph import Array, ElementType, Shape, Value, dims, op
from moconv.ops.checks import of_rank


def _length(start: float, stop: float, step: float) -> int:
    if step == 0 or not np.isfinite([start, stop, step]).all():
        raise ConversionError(f"a range from {start} to {stop} by {step} has no end")
    count = -((start - stop) // step) if isinstance(step, int) else ceil((stop - start) / step)
    return max(int(count), 0)


def _range(start: Array, stop: Array, step: Array, *, output_type: ElementType) -> Array:
    return start + np.arange(_length(start.item(), stop.item(), step.item())) * step


@op(opset="opset4", type="output_type", alike=slice(None), evaluate=_range)
def Range(start: Value, stop: Value, step: Value, *, output_type: ElementType) -> Shape:
    """The vector start, start + step, ..., up to but without `stop`. The three are scalars."""
    for limit in (start, stop, step):
        of_rank(limit, 0, "each limit of a range")
    first, last, stride = (
        dims.any_integer() if x.known is None else x.known.item() for x in (start, stop, step)
    )
    if numbers := dims.static((first, last, stride)):
        return (_length(*numbers),)
    if start.type.is_integer and stride == 1:
        return (dims.as_size(last - first),)
    return (dims.Range(),)


@op(opset="opset8", type="output_type", alike=slice(1, None))
def RandomUniform(
    shape: Value,
    low: Value,
    high: Value,
    *,
    output_type: ElementType,
    global_seed: int,
    op_seed: int,
) -> Shape:
    """Random numbers in [low, high), from the stream that the two seeds choose."""
    return tuple(map(dims.as_size, shape.elements()))
