"""Each standard op in ONNX's operators. The files are named as those of `moconv.ops`."""

from moconv_onnx.output.forms import (  # noqa: F401
    assertions,
    control,
    elementwise,
    fourier,
    generators,
    indexing,
    linear,
    movement,
    normalization,
    quantization,
    recurrent,
    reductions,
    shaping,
    vision,
    windows,
)
from moconv_onnx.output.native import FORMS

__all__ = ["FORMS"]
