"""The plugin's own ops. They stay whole until the idioms that they are part of have been found."""

from typing import Literal, TypeAlias

import numpy as np

from moconv import ops
from moconv.graph import Dim, ElementType, Ints, Range, Shape, Value, op, types
from moconv.graph.dims import as_size
from moconv.lowerings.basics import cast, sizes
from moconv.lowerings.resize import scaled_lengths
from moconv.lowerings.sampling import Sampling
from moconv_onnx.sequences.kinds import Items

Policy: TypeAlias = Literal["stretch", "not_larger", "not_smaller"]


@op(name="onnx.Resize")
def Resize(
    x: Value, amounts: Value, *crop: Value, axes: Ints, policy: Policy, sampling: Sampling
) -> Shape:
    """The amounts, one for each axis, are sizes if they are integers and else scales."""
    dims = list(x.dims)
    counts, _ = counts_and_scales(x, amounts, axes, policy)
    for at, (axis, count) in enumerate(zip(axes, counts.elements(), strict=True)):
        dims[axis] = as_size(count)
        if amounts.type.is_float and amounts.known is not None and isinstance(count, Range):
            dims[axis] = _scaled(x.dims[axis], amounts.known[at])
    return tuple(dims)


def _scaled(dim: Dim, scale: np.float32) -> Dim:
    """Sizes are computed in one vector, so a single unknown length hides them all."""
    if isinstance(dim, int):
        return int(np.float32(dim) * scale)
    return dim if scale == 1 else Range()


def counts_and_scales(
    x: Value, amounts: Value, axes: Ints, policy: Policy
) -> tuple[Value, Value | None]:
    lengths = sizes(x, axes)
    if amounts.type.is_float:
        return scaled_lengths(lengths, amounts), amounts
    if policy == "stretch":
        return amounts, None
    pick = ops.ReduceMin if policy == "not_larger" else ops.ReduceMax
    scale = pick(cast(amounts, types.f32) / cast(lengths, types.f32), [0])
    counts = cast(ops.Floor(cast(lengths, types.f32) * scale + 0.5), types.i64)
    return counts, ops.Broadcast(scale, [len(axes)])


@op(name="onnx.Whole", type=types.i32)
def Whole(x: Value) -> Shape:
    """Floats that are whole numbers already, as integers."""
    return x.shape


@op(name="onnx.Held", type="element_type")
def Held(*, element_type: ElementType, content: Items | None) -> Shape:
    """A sequence, or without content an empty optional. A full optional is just its content."""
    return None


ALL = [Held, Resize, Whole]
