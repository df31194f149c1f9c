"""NASNet shifts an image by a Pad and a Slice, and then takes every other cell by a 1x1 AvgPool."""

from moconv import ops
from moconv.graph import Node, Value
from moconv.lowerings.basics import sizes, transpose, vector
from moconv.plugin import Constant, Pattern, pattern_replacement

_PADDED = Pattern(ops.Pad, "x", Constant("begin"), Constant("end"), "fill")
_SHIFTED = Pattern(ops.Slice, _PADDED, *map(Constant, ("starts", "stops", "steps", "axes")))


@pattern_replacement(
    "tf.shifted-pooling",
    Pattern(ops.AvgPool, Pattern(ops.Transpose, _SHIFTED, "order")),
    run_before=["lowered"],
)
def shifted_pooling(node: Node, x: Value, fill: Value, **constants: Value) -> Value | None:
    """One strided Slice. Only padding that it reads is kept, and at even sizes that is none."""
    begin, end, starts, stops, steps, axes, order = (
        constants[name].ints(name)
        for name in ("begin", "end", "starts", "stops", "steps", "axes", "order")
    )
    window, spatial, strides = node.attributes, order[2:], node.attributes["strides"]
    only_picks = set(window["kernel"]) == {1} and not any(window["pads_begin"] + window["pads_end"])
    only_shifts = set(steps) == {1} and min(stops) >= ops.END and min(starts) >= 0
    if not (only_picks and only_shifts and set(axes) <= set(spatial)):
        return None
    if any(begin) or min(end) < 0 or any(end[axis] for axis in order[:2]):
        return None
    shifts = [dict(zip(axes, starts, strict=True)).get(axis, 0) for axis in spatial]
    x, axes = transpose(x, order), tuple(range(2, len(order)))
    last = sizes(x, axes) - 1
    last_read = last + [end[axis] for axis in spatial]
    last_read -= (last_read - shifts) % strides
    padding = vector(0, 0, ops.Maximum(last_read - last, 0))
    x = ops.Pad(x, [0] * x.rank, padding, fill, pad_mode="constant")
    return ops.Slice(x, shifts, [ops.END] * len(axes), strides, axes)
