"""What convolutions and pools share: the data format, and numbers for each axis."""

from typing import Literal, TypeAlias

from moconv import ConversionError
from moconv.graph import Ints
from moconv.lowerings.padding import Window

Padding: TypeAlias = Literal["SAME", "VALID", "EXPLICIT"]
Format: TypeAlias = Literal["NHWC", "NCHW", "NDHWC", "NCDHW"]


def spatial(numbers: Ints, format: Format, what: str, neutral: int = 1) -> Ints:
    """Those of the spatial axes. The batch and the channels must be left alone."""
    others, kept = (
        (numbers[:2], numbers[2:])
        if format[1] == "C"
        else (numbers[:1] + numbers[-1:], numbers[1:-1])
    )
    if set(others) - {neutral}:
        raise ConversionError(
            f"{what} {list(numbers)} along the batch or the channels are not supported"
        )
    return kept


def window(
    kernel: Ints,
    format: Format,
    padding: Padding,
    strides: Ints,
    dilations: Ints = (),
    pads: Ints = (),
) -> Window:
    ones, zeros = (1,) * len(kernel), (0,) * len(kernel)
    begin, end = (
        spatial(pads[at::2], format, "pads", 0) if padding == "EXPLICIT" else zeros for at in (0, 1)
    )
    return Window(
        kernel,
        spatial(strides, format, "strides"),
        spatial(dilations, format, "dilations") or ones,
        begin,
        end,
        "same_upper" if padding == "SAME" else "explicit",
    ).checked()
