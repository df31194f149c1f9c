"""Between a layout such as NHWC and the channels-first one of OpenVINO's ops."""

from moconv.graph import Value
from moconv.lowerings.basics import move_axis


def channels_first(x: Value, layout: str | None) -> Value:
    """x with its channels moved to axis 1, if the layout has them last.

    A later pass cancels these Transposes again, wherever it can.
    """
    return move_axis(x, -1, 1) if layout and layout.endswith("C") else x


def in_layout(y: Value, layout: str | None) -> Value:
    """A channels-first result with its channels moved to where the layout has them."""
    return move_axis(y, 1, -1) if layout and layout.endswith("C") else y
