"""Operators that read a shape or change it."""

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, types
from moconv.lowerings.basics import (
    element_count,
    full,
    shape_of,
    sizes,
    squeeze_all,
    vector,
)
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("Identity")
def identity(x: Value) -> Value:
    return x


@extractor("Dropout")
def dropout_by_flag(x: Value, *, ratio: float = 0.5, is_test: bool = False) -> Value:
    if ratio and not is_test:
        raise ConversionError("it is in training mode", advice="Export the model for inference.")
    return x


@extractor("Dropout", since=7)
def dropout_with_float_mask(x: Value, *, ratio: float = 0.5) -> Value:
    return x


@extractor("Dropout", since=10)
def dropout_with_mask(x: Value, *, ratio: float = 0.5) -> tuple[Value, Value]:
    return dropout(x)


@extractor("Dropout", since=12)
def dropout(
    x: Value, ratio: Value | None = None, training: Value | None = None, *, seed: int = 0
) -> tuple[Value, Value]:
    if training is not None and training.array("training_mode").any():
        raise ConversionError("it is in training mode", advice="Export the model for inference.")
    return x, full(shape_of(x), True, types.boolean)


@extractor("Shape")
def shape(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    if start == 0 and end is None:
        return shape_of(x)
    return sizes(x, range(x.rank)[start:end])


@extractor("Size")
def size(x: Value) -> Value:
    return element_count(shape_of(x))


@extractor("Reshape")
def reshape_by_attribute(x: Value, *, shape: Ints) -> Value:
    return ops.Reshape(x, shape, special_zero=True)


@extractor("Reshape", since=5)
def reshape(x: Value, shape: Value, *, allowzero: bool = False) -> Value:
    return ops.Reshape(x, shape, special_zero=not allowzero)


@extractor("Flatten")
def flatten(x: Value, *, axis: int = 1) -> Value:
    if not -x.rank <= axis <= x.rank:
        raise ConversionError(f"axis {axis} does not exist in a tensor of rank {x.rank}")
    axis += x.rank if axis < 0 else 0
    if axis <= 1:
        return ops.Reshape(x, [1 - axis, -1], special_zero=True)
    halves = range(axis), range(axis, x.rank)
    counts = [element_count(sizes(x, half)) for half in halves]
    return ops.Reshape(x, vector(*counts))


@extractor("Squeeze")
def squeeze_by_attribute(x: Value, *, axes: Ints = ()) -> Value:
    return ops.Squeeze(x, axes) if axes else squeeze(x)


@extractor("Squeeze", since=13)
def squeeze(x: Value, axes: Value | None = None) -> Value:
    if axes is not None and axes.shape != (0,):
        return ops.Squeeze(x, axes)
    return squeeze_all(x)


@extractor("Unsqueeze")
def unsqueeze_by_attribute(x: Value, *, axes: Ints) -> Value:
    return ops.Unsqueeze(x, axes)


@extractor("Unsqueeze", since=13)
def unsqueeze(x: Value, axes: Value) -> Value:
    return ops.Unsqueeze(x, axes)
