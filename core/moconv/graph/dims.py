"""Dimensions and shapes. A dimension is an int, or a `Range` of the ints that it may be."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import inf
from typing import TypeAlias

from moconv.errors import ConversionError, ShapeError, printable


class Range:
    """An integer that is known only by its bounds.

    Two ranges are equal only when they are one object, which proves that they are the same number
    at run time. The name is for display: models give one name to sizes that differ.
    """

    __slots__ = ("high", "low", "name")

    def __init__(self, low: float = 0, high: float = inf, name: str = "") -> None:
        self.low = low
        self.high = high
        self.name = name

    def __add__(self, other: Dim) -> Dim:
        if other == 0:
            return self
        low, high = bounds(other)
        return between(self.low + low, self.high + high)

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        corners = [a * b if a and b else 0 for a in (self.low, self.high) for b in bounds(other)]
        return between(min(corners), max(corners))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return Range(-self.high, -self.low)

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, divisor: int) -> Dim:
        if divisor == 1:
            return self
        if divisor <= 0:
            return any_integer()
        return between(*(end if abs(end) == inf else end // divisor for end in bounds(self)))

    def __bool__(self) -> bool:
        raise TypeError("a range is neither true nor false")

    def __repr__(self) -> str:
        return printable(self.name) or format_bounds(self)


Dim: TypeAlias = int | Range
Dims: TypeAlias = tuple[Dim, ...]
Shape: TypeAlias = Dims | None  # None when even the rank is unknown


def any_integer() -> Range:
    return Range(-inf)


def unknown_dims(rank: int) -> Dims:
    return tuple(Range() for _ in range(rank))


def bounds(dim: Dim) -> tuple[float, float]:
    return (dim.low, dim.high) if isinstance(dim, Range) else (dim, dim)


def between(low: float, high: float) -> Dim:
    return int(low) if low == high else Range(low, high)


def as_size(dim: Dim) -> Dim:
    """The result of arithmetic, as a size. A lower bound alone tells nothing useful."""
    if isinstance(dim, int):
        if dim < 0:
            raise ConversionError(f"a size comes out negative ({dim})")
        return dim
    if dim.low < 0 or (dim.low > 0 and dim.high == inf):
        return Range(0, max(dim.high, 0))
    return dim


def may_equal(a: Dim, b: Dim) -> bool:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return a_low <= b_high and b_low <= a_high


def same(a: Dim, b: Dim, what: str) -> Dim:
    """The better known of two dimensions that have to be equal."""
    if a == b:
        return a
    if not may_equal(a, b):
        raise ShapeError(f"{what} differ: {a} and {b}")
    return b if isinstance(b, int) else a


def either(a: Dim, b: Dim) -> Dim:
    """A dimension that covers both."""
    if a == b:
        return a
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    name = a.name if isinstance(a, Range) and isinstance(b, Range) and a.name == b.name else ""
    return Range(min(a_low, b_low), max(a_high, b_high), name)


def broadcast(a: Dims, b: Dims) -> Dims:
    """The shape that numpy's broadcasting gives."""
    if a == b or not b:
        return a
    result: list[Dim] = []
    for x, y in zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x == y or y == 1:
            result.append(x)
        elif x == 1:
            result.append(y)
        elif not (may_equal(x, y) or may_equal(x, 1) or may_equal(y, 1)):
            raise ShapeError(f"shapes {format_shape(a)} and {format_shape(b)} do not broadcast")
        elif isinstance(x, int) or isinstance(y, int):
            result.append(x if isinstance(x, int) else y)
        else:
            result.append(either(x, y))
    return tuple(reversed(result))


def enlarges(other: Dims, dims: Dims) -> bool:
    """Whether broadcasting with the other shape adds axes, or stretches a size that is 1."""
    pairs = zip(reversed(other), reversed(dims), strict=False)
    return len(other) > len(dims) or any(size == 1 != wanted for wanted, size in pairs)


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def static(shape: Sequence[Dim] | None) -> tuple[int, ...] | None:
    """The shape, if every dimension is a number."""
    if shape is None or Range in map(type, shape):
        return None
    return tuple(shape)  # type: ignore[arg-type]


def replaced(dims: Dims, axis: int, dim: Dim) -> Dims:
    return (*dims[:axis], dim, *dims[axis + 1 :])


def normal_axis(axis: int, rank: int) -> int:
    """Count an axis from the front."""
    if not -rank <= axis < rank:
        raise ConversionError(f"axis {axis} does not exist in a tensor of rank {rank}")
    return axis % rank


def normal_axes(axes: Iterable[int], rank: int) -> tuple[int, ...]:
    result = tuple([normal_axis(axis, rank) for axis in axes])
    if len(set(result)) != len(result):
        raise ConversionError(f"axes {list(result)} name an axis twice")
    return result


def format_bounds(dim: Dim) -> str:
    """A dimension as OpenVINO spells it: 3, ?, 1..8, ..8 or 2.."""
    if isinstance(dim, int):
        return str(dim)
    low = int(dim.low) if dim.low > 0 else ""
    high = int(dim.high) if dim.high < inf else ""
    return "?" if low == high == "" else f"{low}..{high}"


def format_shape(shape: Sequence[Dim] | None) -> str:
    return "[...]" if shape is None else f"[{','.join(map(repr, shape))}]"
