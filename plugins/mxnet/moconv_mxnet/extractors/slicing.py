"""Slices and splits."""

from collections.abc import Sequence
from typing import TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.graph.dims import normal_axes
from moconv.lowerings import basics
from moconv.lowerings.basics import sizes
from moconv.plugin import Extractors, listed
from moconv_mxnet.extractors.conventions import at_least_vector

extractor = Extractors()


_Limits: TypeAlias = tuple[int | None, ...] | int


@extractor("slice", "crop")
def slice_(
    x: Value, *, begin: _Limits = (None,), end: _Limits = (None,), step: _Limits = ()
) -> Value:
    starts, stops, steps = listed(begin), listed(end), listed(step)
    steps = steps or (None,) * len(starts)
    if not len(starts) == len(stops) == len(steps) <= x.rank:
        raise ConversionError(f"begin, end and step do not fit each other and {x.describe()}")
    strides = [1 if stride is None else stride for stride in steps]
    first = [
        (0 if s > 0 else -1) if at is None else at for at, s in zip(starts, strides, strict=True)
    ]
    last = [
        (ops.END if s > 0 else -ops.END) if at is None else at
        for at, s in zip(stops, strides, strict=True)
    ]
    return ops.Slice(x, first, last, strides, list(range(len(first))))


@extractor("slice_axis")
def slice_axis(x: Value, *, axis: int, begin: int, end: int = ops.END) -> Value:
    return basics.slice_axis(x, axis, begin, end)


@extractor("slice_like")
def slice_like(x: Value, like: Value, *, axes: Ints = ()) -> Value:
    cut = list(normal_axes(axes, x.rank) or range(x.rank))
    return ops.Slice(x, [0] * len(cut), sizes(like, cut), [1] * len(cut), cut)


@extractor("SliceChannel", "split")
def split(
    x: Value, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False
) -> Sequence[Value]:
    return _squeezed(ops.Split(x, axis, num_splits=num_outputs), axis, squeeze_axis)


@extractor("_split_v2", "_npi_split")
def split_at(
    x: Value, *, indices: Ints = (), sections: int = 0, axis: int = 1, squeeze_axis: bool = False
) -> Sequence[Value]:
    """The indices are where each part starts, the first one included."""
    if sections > 0:
        return split(x, num_outputs=sections, axis=axis, squeeze_axis=squeeze_axis)
    limits = zip(indices, (*indices[1:], ops.END), strict=False)
    return _squeezed(
        [basics.slice_axis(x, axis, start, stop) for start, stop in limits], axis, squeeze_axis
    )


def _squeezed(parts: Sequence[Value], axis: int, is_wanted: bool) -> Sequence[Value]:
    return [at_least_vector(ops.Squeeze(x, [axis])) for x in parts] if is_wanted else parts
