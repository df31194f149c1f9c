"""Descriptors, as far as they are left once time is dealt with."""

from functools import reduce

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, types
from moconv.lowerings.basics import concat, full, size, slice_axis, vector
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import width

extractor = Extractors()


@extractor("Append")
def append(*parts: Value, timed: tuple[bool, ...] = ()) -> Value:
    """A part that is not timed is one row, which all frames share."""
    if all(timed):
        return concat(parts, 1)
    like = parts[timed.index(True)]
    return concat([x if t else repeat_row(x, like) for x, t in zip(parts, timed, strict=True)], 1)


@extractor("RepeatRow")
def repeat_row(x: Value, like: Value) -> Value:
    return ops.Broadcast(x, vector(size(like, 0), width(x)), mode="numpy")


@extractor("Sum", "SumOfExisting")
def sum(*terms: Value) -> Value:
    return reduce(ops.Add, terms)


@extractor("Scale", "ScaleComponent", "BackpropTruncationComponent")
def scale(x: Value, *, scale: float = 1.0) -> Value:
    return x if scale == 1 else x * scale


@extractor("Const", "Missing")
def const(*, fill: float, shape: Ints) -> Value:
    return full(shape, fill, types.f32)


@extractor("Columns")
def columns(x: Value, *, first: int, count: int) -> Value:
    return x if count == width(x) else slice_axis(x, 1, first, first + count)


@extractor("Masked")
def masked(x: Value, exists: Value, otherwise: Value | None = None) -> Value:
    return ops.Select(exists, x, 0 if otherwise is None else otherwise)


@extractor("Switch")
def switch(frames: Value, *cases: Value, step: int) -> Value:
    """Of the original cases, these are every `step`-th."""
    turn = frames % (len(cases) * step)
    y = cases[-1]
    for at in reversed(range(len(cases) - 1)):
        y = ops.Select(turn < (at + 1) * step, cases[at], y)
    return y if cases[1:] else repeat_row(y, frames)


@extractor("AtMultiples")
def at_multiples(x: Value, *, period: int) -> Value:
    """The period tells only where it exists."""
    return x


@extractor("Sized")
def sized(x: Value, *, width: int) -> Value:
    if x.dims[1] != width:
        raise ConversionError(f"it gives {x.dims[1]} columns, but declares {width}")
    return x
