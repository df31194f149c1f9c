"""Rounds groups of weights to evenly spaced levels: weight = (level - zero) * scale.

Groups are arrays of [groups, members, columns]. Each column of a group has a grid of its own.
"""

from typing import NamedTuple

import numkong
import numpy as np

from moconv.errors import ConversionError
from moconv.graph import Array, ElementType, types

USE_WHOLE_ROWS = "Use --compress-weights int8 without a group size."
_LEAST_SCALE = 2.0**-120
"""Its reciprocal is finite."""
_FAINT_HALF = 2.0**-22
"""Below this, float16's own steps are more than a quarter of a scale."""


class Grid(NamedTuple):
    """The arrays are [groups, 1, columns]. `scale` is `stored_scale` in float32."""

    scale: Array
    zero: Array
    stored_scale: Array
    faint: int
    """How many more of the scales are too small for their type than are not."""


def as_float32(weights: Array) -> Array:
    """numpy widens float16 twenty times as slowly as numkong."""
    if weights.dtype == np.float32:
        return weights
    singles = np.empty(weights.shape, np.float32)
    numkong.astype(weights, "float32", out=singles)
    return singles


def ranges(groups: Array) -> tuple[Array, Array]:
    """The least and the greatest member of each."""
    count, members, columns = groups.shape
    if columns > 1:
        return groups.min(1, keepdims=True), groups.max(1, keepdims=True)
    flat, starts = groups.ravel(), np.arange(0, groups.size, members)  # thrice as fast as `min`
    low, high = np.minimum.reduceat(flat, starts), np.maximum.reduceat(flat, starts)
    return low.reshape(count, 1, 1), high.reshape(count, 1, 1)


def fitted(low: Array, high: Array, level_type: ElementType, scale_type: ElementType) -> Grid:
    """The finest grid that spans each range, and has a level for 0."""
    low, high, top = np.minimum(low, 0), np.maximum(high, 0), level_type.limits[1]
    _check_size(float(np.maximum(-low.min(), high.max())), scale_type)
    exact = (high - low) / np.float32(top)
    stored, faint = np.maximum(exact, np.float32(_LEAST_SCALE)), 0
    if scale_type is types.f16:
        stored = _up_to_float16(stored)
        faint = int(np.count_nonzero(exact) - 2 * np.count_nonzero(exact >= _FAINT_HALF))
    scale = as_float32(stored)
    return Grid(scale, np.rint(-low / scale), stored, faint)


def _check_size(largest: float, scale_type: ElementType) -> None:
    """A runtime multiplies in the scale's type, and a level may lie beyond the largest weight."""
    if largest < (3e4 if scale_type is types.f16 else 1e38):
        return
    if scale_type is types.f16 and largest < 1e38:
        raise ConversionError(
            f"they reach {largest:.3g}, which is too large for float16 scales",
            advice=USE_WHOLE_ROWS,
        )
    raise ConversionError(
        "they hold NaN, infinity or a number next to it, which integers cannot stand for",
        advice="Convert without --compress-weights.",
    )


def _up_to_float16(scale: Array) -> Array:
    """Rounding down would leave the ends of a range outside the grid."""
    halves = np.empty(scale.shape, np.float16)
    numkong.astype(scale, "float16", out=halves)
    bits = halves.view(np.uint16)
    bits += as_float32(halves) < scale
    return halves


def levels(groups: Array, grid: Grid, type: ElementType) -> bytes:
    """The nearest level to each weight."""
    steps = groups * (1 / grid.scale)
    steps += grid.zero
    if type.bits < 8:
        steps.clip(0, type.limits[1], out=steps)
    nearest = np.empty(steps.shape, np.uint8)
    numkong.astype(steps, "uint8", out=nearest)  # rounds and saturates in one sweep
    return packed(nearest, type)


def packed(numbers: Array, type: ElementType) -> bytes:
    """Bytes that each hold a number, as a tensor of 8 or 4 bits stores them."""
    if type.bits == 8:
        return numbers.tobytes()
    pairs: Array = (
        (np.append(numbers, np.uint8(0)) if numbers.size % 2 else numbers).ravel().view("<u2")
    )
    return bytes((pairs | pairs >> 4).astype(np.uint8))
