"""How far a result lies from the expected one."""

from math import inf
from typing import NamedTuple

import numpy as np

from moconv.graph import Array


class Difference(NamedTuple):
    """`relative` is measured against each expected value plus the mean size of them all."""

    name: str
    absolute: float
    relative: float
    is_within_tolerance: bool
    remark: str = ""


def compare(name: str, got: Array, want: Array, tolerance: float) -> Difference:
    """Integers and booleans have to be equal."""
    if got.shape != want.shape:
        return Difference(name, inf, inf, False, f"shape {list(got.shape)}, not {list(want.shape)}")
    allowed = tolerance if want.dtype.kind == "f" else 0
    got, want = got.astype(np.float64), want.astype(np.float64)
    is_finite = np.isfinite(got) & np.isfinite(want)
    if not np.array_equal(got[~is_finite], want[~is_finite], equal_nan=True):
        return Difference(name, inf, inf, False, "NaN or infinity on one side only")
    errors, sizes = np.abs(got[is_finite] - want[is_finite]), np.abs(want[is_finite])
    relative = float((errors / (sizes + sizes.sum() / max(sizes.size, 1) + 1e-4)).max(initial=0))
    return Difference(name, float(errors.max(initial=0)), relative, relative <= allowed)
