"""How far a result lies from the expected one."""

from math import inf
from typing import NamedTuple

import numpy as np

from moconv.graph import Array


class Difference(NamedTuple):
    """How far one output is off."""

    name: str
    absolute: float
    relative: float
    is_within_tolerance: bool
    remark: str = ""
    is_amplified: bool = False
    """A tiny change of the random inputs moves the source's own output about as far."""

    @property
    def is_fault(self) -> bool:
        return not (self.is_within_tolerance or self.is_amplified)


def compare(name: str, got: Array, want: Array, tolerance: float) -> Difference:
    """The worst element, relative to itself plus the mean size of all. Integers must be equal."""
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


def compare_by_norm(name: str, got: Array, want: Array, tolerance: float) -> Difference:
    """For a runtime that rounds as it goes. Rounding may tip any choice, so integers may differ."""
    if got.shape != want.shape or want.dtype.kind != "f":
        exact = compare(name, got, want, tolerance)
        return exact._replace(is_within_tolerance=got.shape == want.shape)
    is_finite = np.isfinite(want)
    got, want = got[is_finite].astype(np.float64), want[is_finite].astype(np.float64)
    if not np.isfinite(got).all():
        return Difference(name, inf, inf, False, "NaN or infinity on one side only")
    relative = float(np.linalg.norm(got - want) / (np.linalg.norm(want) + 1e-12))
    return Difference(
        name, float(np.abs(got - want).max(initial=0)), relative, relative <= tolerance
    )
