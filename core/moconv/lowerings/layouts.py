"""Between a layout such as NHWC and the channels-first one of OpenVINO's ops."""

from moconv.graph import Value
from moconv.lowerings.basics import move_axis


def channels_first(x: Value, layout: str | None) -> Value:
    """A later pass cancels these Transposes again, wherever it can."""
    return move_axis(x, -1, 1) if layout and layout.endswith("C") else x


def in_layout(y: Value, layout: str | None) -> Value:
    return move_axis(y, 1, -1) if layout and layout.endswith("C") else y
