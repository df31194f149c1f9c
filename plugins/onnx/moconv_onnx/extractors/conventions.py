"""The attributes that ONNX's convolutions and pools share."""

from typing import Literal, TypeAlias

from moconv import ConversionError
from moconv.graph import Ints, Value
from moconv.graph.dims import may_equal, static
from moconv.lowerings import padding
from moconv.lowerings.padding import Window

AutoPad: TypeAlias = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""]
_SAME: dict[str, padding.AutoPad] = {"SAME_UPPER": "same_upper", "SAME_LOWER": "same_lower"}


def window(
    x: Value, kernel: Ints, strides: Ints, dilations: Ints, pads: Ints, auto_pad: AutoPad = "NOTSET"
) -> Window:
    rank = len(kernel)
    if x.shape is not None and x.rank != rank + 2:
        raise ConversionError(f"a kernel of {list(kernel)} needs an input with {rank + 2} axes")
    pads = pads or (0,) * 2 * rank
    if len(pads) != 2 * rank:
        raise ConversionError(
            f"pads must be {2 * rank} numbers, a start and an end for each spatial axis, "
            f"not {list(pads)}"
        )
    if auto_pad not in ("NOTSET", "") and any(pads):
        raise ConversionError(f"it has both pads and auto_pad {auto_pad}")
    ones = (1,) * rank
    mode = _SAME.get(auto_pad, "explicit")
    return Window(
        kernel, strides or ones, dilations or ones, pads[:rank], pads[rank:], mode
    ).checked()


def kernel_of(weights: Value, kernel_shape: Ints) -> Ints:
    if weights.rank < 3:
        raise ConversionError(f"the weights need at least 3 axes, but are {weights.describe()}")
    dims = weights.dims[2:]
    kernel = kernel_shape or static(dims)
    if kernel is None:
        raise ConversionError(
            "the kernel's size is not known", advice="Give the weights' shape with --input."
        )
    if len(kernel) != len(dims) or not all(map(may_equal, kernel, dims)):
        raise ConversionError(f"kernel_shape {list(kernel)} is not that of the weights")
    return kernel
