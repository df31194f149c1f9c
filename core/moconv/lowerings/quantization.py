"""Affine quantization: by tensor, along an axis, or in blocks."""

from collections.abc import Callable
from typing import NamedTuple

from moconv import ops
from moconv.graph import ElementType, Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import along, arange, cast, scalar, size, unsqueeze
from moconv.ops.checks import of_rank


class Grid(NamedTuple):
    """The real numbers that a tensor's integers stand for: (integer - zero) * scale."""

    scale: Value
    zero: Value | None = None

    def map(self, function: Callable[[Value], Value]) -> "Grid":
        """The grid with a function applied to its scale and zero. One number becomes a scalar."""

        def apply(x: Value) -> Value:
            return scalar(x) if all(dim == 1 for dim in x.dims) else function(x)

        return Grid(apply(self.scale), None if self.zero is None else apply(self.zero))

    def along(self, axis: int, rank: int) -> "Grid":
        """The grid with its vectors laid along an axis of a tensor of this rank."""

        def laid(x: Value) -> Value:
            return unsqueeze(along(x, axis, rank), range(normal_axis(axis, rank)))

        return self.map(lambda x: x if x.rank > 1 else laid(x))

    def dequantize(self, x: Value, axis: int = -1) -> Value:
        """The real numbers that the integers of x stand for."""
        scale, zero = self.along(axis, x.rank)
        return ops.Dequantize(x, scale, constant(0, x.type) if zero is None else zero)

    def quantize(self, x: Value, axis: int = -1, type: ElementType = types.u8) -> Value:
        """The nearest integers. They have the type of the zero point or, without one, `type`."""
        scale, zero = self.along(axis, x.rank)
        return ops.Quantize(cast(x, scale.type), scale, constant(0, type) if zero is None else zero)


def in_blocks(
    apply: Callable[[Grid, Value], Value], x: Value, grid: Grid, axis: int, block_size: int
) -> Value:
    """Apply `Grid.quantize` or `Grid.dequantize` with an entry for each block along an axis.

    Whole blocks of weights get an axis of their own, which keeps them compressed in a runtime.
    """
    axis = normal_axis(axis, x.rank)
    of_rank(grid.scale, x.rank, "the scale of blocks")
    if x.tensor and not (shape := x.tensor.shape)[axis] % block_size:
        blocks = ops.Reshape(x, [*shape[:axis], -1, block_size, *shape[axis + 1 :]])
        return ops.Reshape(apply(grid.map(lambda y: ops.Unsqueeze(y, [axis + 1])), blocks), shape)
    owners = arange(size(x, axis)) / block_size
    return apply(grid.map(lambda y: ops.Gather(unpacked(y), owners, axis)), x)


def unpacked(x: Value) -> Value:
    """A constant of fewer than 8 bits with a byte for each element."""
    return constant(x.array("a packed tensor")) if x.type.bits < 8 else x


def fake_quantize(x: Value, *limits: Value, levels: int) -> Value:
    """What FakeQuantize gives, as arithmetic."""
    low, high, least, most = limits
    gain, step = (levels - 1) / (high - low), (most - least) / (levels - 1)
    inside = ops.Round((x - low) * gain) * step + least
    return ops.Select(x <= low, least, ops.Select(x > high, most, inside))
