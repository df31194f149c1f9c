"""Decides which float32 constants float16 can hold, and converts them."""

import numkong
import numpy as np

from moconv.compression.selection import from_elements
from moconv.graph import Array, Graph, Value

_FEW = 8
"""So few elements are a setting, such as an epsilon or a scale, rather than weights."""
_MANY = 1024
"""Among more elements than this, a stray one that vanishes is taken for noise."""
_SMALLEST_NORMAL = 0x0400
_INFINITY = 0x7C00


def shape_arithmetic_constants(graph: Graph) -> set[Value]:
    """Constants in arithmetic on sizes alone, where rounding would move coordinates."""
    data = from_elements(graph)
    arithmetic = (x for x in graph.nodes if x.op.elementwise and data.isdisjoint(x.outputs))
    computed = (node for node in arithmetic if any(value.producer for value in node.inputs))
    return {value for node in computed for value in node.inputs if value.tensor}


class Halver:
    """Converts one tensor piece by piece, and keeps count of what float16 loses."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._is_damaged = False
        self._nonzero = 0
        self._faint = 0

    def convert(self, singles: Array) -> Array:
        halves = np.empty(singles.shape, "<f2")
        numkong.astype(singles, "float16", out=halves)
        magnitudes = halves.view("<u2") & 0x7FFF
        normal = np.count_nonzero(magnitudes >= _SMALLEST_NORMAL)
        nonzero = singles.size if normal * 2 > singles.size else np.count_nonzero(singles)
        self._nonzero += int(nonzero)
        self._faint += int(nonzero - normal)
        if magnitudes.max(initial=0) >= _INFINITY:
            self._is_damaged |= bool(np.any(np.isinf(halves) & np.isfinite(singles)))
        if self._count <= _FEW:
            self._is_damaged |= not np.array_equal(halves, singles)
        elif self._count <= _MANY:
            self._is_damaged |= bool(np.count_nonzero(magnitudes) < np.count_nonzero(singles))
        return halves

    @property
    def fits(self) -> bool:
        """Nothing overflows, and most of the values keep float16's full precision."""
        return not self._is_damaged and self._faint * 2 <= self._nonzero
