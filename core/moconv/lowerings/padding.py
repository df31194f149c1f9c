"""The geometry of a sliding window, and the padding arithmetic that goes with it."""

from typing import Any, Literal, NamedTuple, TypeAlias

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Ints, Value
from moconv.lowerings.basics import arange, size

AutoPad: TypeAlias = Literal["explicit", "same_upper", "same_lower"]
"""Whether a window has pads of its own, or those that keep the size at a stride of 1."""


class Window(NamedTuple):
    """The geometry of a sliding window. Each tuple has one number for each spatial axis.

    The `same` paddings give ceil(size / stride) positions. An odd cell goes to the end for
    `same_upper`, and to the start for `same_lower`.
    """

    kernel: Ints
    strides: Ints
    dilations: Ints
    pads_begin: Ints
    pads_end: Ints
    auto_pad: AutoPad = "explicit"

    def checked(self) -> "Window":
        """The same window, unless it is refused for a wrong count or range of numbers."""
        for name, values, least in zip(self._fields, self[:5], (1, 1, 1, 0, 0), strict=False):
            if len(values) != len(self.kernel) or min(values, default=-1) < least:
                raise ConversionError(
                    f"{name} must be {len(self.kernel)} numbers of at least {least}, "
                    f"one for each spatial axis, not {list(values)}"
                )
        return self

    @property
    def extents(self) -> Ints:
        """How far the window reaches along each axis, gaps included."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    def attributes(self, *without: str) -> dict[str, Any]:
        """The fields as the attributes of an op, `without` those that it lacks."""
        return {name: value for name, value in self._asdict().items() if name not in without}

    def unpadded(self) -> "Window":
        """The same window with no padding of any kind."""
        zeros = (0,) * len(self.kernel)
        return self._replace(pads_begin=zeros, pads_end=zeros, auto_pad="explicit")

    def without_first_axis(self) -> "Window":
        """The window over the other spatial axes."""
        return Window(*(values[1:] for values in self[:5]), self.auto_pad)  # type: ignore[call-arg,arg-type]

    def pads(self, x: Value, axis: int) -> tuple[Value | int, Value | int]:
        """The padding at both ends of a spatial axis of x."""
        if self.auto_pad == "explicit":
            return self.pads_begin[axis], self.pads_end[axis]
        stride = self.strides[axis]
        last_cell = (size(x, axis + 2) - 1) % stride
        total = ops.Maximum(self.extents[axis] - 1 - last_cell, 0)
        begin = (total + int(self.auto_pad == "same_lower")) / 2
        return begin, total - begin

    def positions(self, x: Value, axis: int) -> Value:
        """The number of positions along a spatial axis of x."""
        begin, end = self.pads(x, axis)
        return (size(x, axis + 2) + begin + end - self.extents[axis]) / self.strides[axis] + 1

    def cells(self, x: Value, axis: int) -> Value:
        """[position, tap]: the cell of the padded axis that each tap reads."""
        starts = ops.Unsqueeze(arange(self.positions(x, axis)), [1]) * self.strides[axis]
        return starts + range(0, self.extents[axis], self.dilations[axis])

    def rounded_up(self) -> "Window":
        """The same window with the end padding that `ceil_mode` amounts to, at any size.

        One more position is taken where cells are left over, unless it would start in the padding.
        """
        if self.auto_pad != "explicit":
            return self
        ends = zip(self.pads_end, self.strides, self.extents, strict=True)
        return self._replace(
            pads_end=tuple(
                max(end, min(end + stride - 1, extent - 1)) for end, stride, extent in ends
            )
        )


def circular_pad(x: Value, begin: Value, end: Value) -> Value:
    """x padded with the elements from the other end of each axis. A negative pad crops first."""
    for axis in range(x.rank):
        before, after = ops.Gather(begin, axis, 0), ops.Gather(end, axis, 0)
        if all(pad.tensor and pad.ints("pads") == (0,) for pad in (before, after)):
            continue
        first = ops.Maximum(-before, 0)
        length = size(x, axis) - first + ops.Minimum(after, 0)
        cells = arange(size(x, axis) + before + after) - ops.Maximum(before, 0)
        x = ops.Gather(x, cells % length + first, axis)
    return x
