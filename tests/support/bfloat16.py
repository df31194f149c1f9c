"""Runs an IR in bfloat16, which is OpenVINO's default on recent CPUs.

A CPU without it runs float32 instead, so these checks pass there too.
"""

import numpy as np

from moconv.builtin.ir.runner import EXACT
from tests.support.runtime import CORE

HAS_BFLOAT16 = "BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compiled(ir):
    precision = "bf16" if HAS_BFLOAT16 else "f32"
    return CORE.compile_model(ir, "CPU", {**EXACT, "INFERENCE_PRECISION_HINT": precision})


def check_in_bfloat16(ir, feed, wanted):
    """The data may be rounded a few times, but every element comes from the right place."""
    for got, want in zip(compiled(ir)(feed).to_tuple(), map(np.asarray, wanted), strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=0, atol=0.02 * np.abs(want).max())
