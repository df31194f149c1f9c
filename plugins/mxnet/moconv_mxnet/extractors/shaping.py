"""Operators that change only a tensor's shape, or that read it."""

from itertools import islice
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.lowerings import basics
from moconv.lowerings.basics import (
    element_count,
    shape_of,
    size,
    sizes,
    squeeze_all,
    vector,
)
from moconv.plugin import Extractors, listed
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import at_least_vector, is_numpy

extractor = Extractors()


_Codes: TypeAlias = dict[int, str]
_CLASSIC: _Codes = {0: "copy", -1: "infer", -2: "rest", -3: "merge", -4: "split"}
_NUMPY: _Codes = {-1: "infer", -2: "copy", -3: "skip", -4: "rest", -5: "merge", -6: "split"}


@extractor("Reshape", "reshape")
def reshape(
    x: Value,
    *,
    shape: Ints = (),
    reverse: bool = False,
    target_shape: Ints = (),
    keep_highest: bool = False,
) -> Value:
    """In `target_shape`, the form of the first releases, 0 is the size to infer."""
    if not shape and any(target_shape):
        shape = tuple(count or -1 for count in target_shape)
        shape, reverse = (0, *shape[1:]) if keep_highest else shape, False
    if not shape:
        raise ConversionError("the attribute 'shape' is missing")
    return _reshaped(x, shape, _CLASSIC, reverse)


@extractor("_npx_reshape")
def coded_numpy_reshape(
    x: Value, *, newshape: Ints = (), reverse: bool = False, order: Literal["C"] = "C"
) -> Value:
    return _reshaped(x, newshape, _NUMPY, reverse)


@extractor("_np_reshape")
def numpy_reshape(x: Value, *, newshape: Ints = (), order: Literal["C"] = "C") -> Value:
    return ops.Reshape(x, list(newshape))


def _reshaped(x: Value, shape: Ints, codes: _Codes, reverse: bool) -> Value:
    order = -1 if reverse else 1
    numbers, axes = enumerate(shape[::order]), iter(range(x.rank)[::order])

    def next_size() -> Value:
        if (axis := next(axes, None)) is None:
            raise ConversionError(f"the shape {list(shape)} needs more axes than {x.describe()}")
        return size(x, axis)

    result: list[Value | int] = []
    for at, number in numbers:
        match codes.get(number):
            case "copy":
                result.append(next_size())
            case "rest":
                result += [size(x, axis) for axis in axes]
            case "merge":
                result.append(next_size() * next_size())
            case "skip":
                next_size()
            case "split":
                result += _factors(next_size(), [factor for _, factor in islice(numbers, 2)])
            case "infer" if codes is _CLASSIC and at != len(result):
                raise ConversionError(f"MXNet itself misplaces the -1 of the shape {list(shape)}")
            case _:
                next(axes, None)
                result.append(number)
    return ops.Reshape(x, vector(*result[::order]))


def _factors(whole: Value, factors: list[int]) -> list[Value | int]:
    if len(factors) != 2 or 0 in factors or max(factors) < 0:
        raise ConversionError("a split needs two sizes, of which one may be -1")
    first, second = factors
    return [whole / second if first == -1 else first, whole / first if second == -1 else second]


@extractor("reshape_like")
def reshape_like(
    x: Value,
    like: Value,
    *,
    lhs_begin: int = 0,
    lhs_end: int | None = None,
    rhs_begin: int = 0,
    rhs_end: int | None = None,
) -> Value:
    """A range of x's axes is replaced by a range of the other's."""
    before, after = range(x.rank)[:lhs_begin], () if lhs_end is None else range(x.rank)[lhs_end:]
    taken = sizes(like, range(like.rank)[rhs_begin:rhs_end])
    return ops.Reshape(x, vector(sizes(x, before), taken, sizes(x, after)))


@extractor("Flatten", "flatten")
def flatten(x: Value) -> Value:
    return basics.flatten(x)


@extractor("expand_dims")
def expand_dims(x: Value, *, axis: int) -> Value:
    return ops.Unsqueeze(x, [axis])


@extractor("squeeze", "_np_squeeze")
def squeeze(x: Value, *, axis: int | Ints | None = None, node: SourceNode) -> Value:
    axes = None if axis is None else listed(axis)
    y = squeeze_all(x) if axes is None else ops.Squeeze(x, list(axes)) if axes else x
    return y if is_numpy(node) else at_least_vector(y)


@extractor("shape_array")
def shape_array(x: Value) -> Value:
    return shape_of(x)


@extractor("size_array")
def size_array(x: Value) -> Value:
    return vector(element_count(shape_of(x)))
