"""Where Interpolate would read other cells, or give other sizes, than its attributes say."""

from moconv import ops
from moconv.builtin.ir.passes.neighbours import is_constant
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Node, Value, types
from moconv.graph.dims import normal_axes
from moconv.lowerings.basics import cast, concat, full, shape_of, size, sizes, vector
from moconv.lowerings.resize import are_whole, scaled_lengths
from moconv.lowerings.sampling import Sampling, Stretch, resample
from moconv.plugin import op_replacement


@op_replacement(
    "ir.nearest-ties",
    ops.Interpolate,
    **expansion(before=["ir.scaled-sizes", "ir.round-quotients"]),
)
def nearest_ties(node: Node) -> Value | None:
    """A nearest Interpolate whose samples may lie on the border of two cells becomes Gathers.

    The runtime's rounding errors would pick the other cell.
    """
    attributes = node.attributes
    if attributes["mode"] != "nearest" or (axes := _axes(node)) is None:
        return None
    coordinates, rounding = attributes["coordinate_transformation_mode"], attributes["nearest_mode"]
    has_whole_scales = _is_scaled(node) and are_whole(node.inputs[1])
    if coordinates != "align_corners" and (has_whole_scales or not rounding.startswith("round")):
        return None
    x, counts = _padded(node), _counts(node, axes)
    scales = node.inputs[1]
    if not _is_scaled(node):
        scales = cast(counts, types.f32) / cast(sizes(x, axes), types.f32)
    for at, axis in enumerate(axes):
        stretch = Stretch(axis, ops.Gather(counts, at, 0), ops.Gather(scales, at, 0))
        x, _ = resample(x, stretch, Sampling("nearest", coordinates, rounding))
    return x


@op_replacement("ir.linear-axes", ops.Interpolate, **expansion())
def linear_axes(node: Node) -> Value | None:
    """A linear Interpolate of some spatial axes becomes one of all, which keeps the others' sizes.

    On constant data, the runtime takes this mode only for all spatial axes in order, or all 3 of 3.
    """
    if node.attributes["mode"] != "linear_onnx" or (axes := _axes(node)) is None:
        return None
    x, amounts = node.inputs[:2]
    spatial = tuple(range(0 if x.rank == 3 and is_constant(x) else 2, x.rank))
    if axes == spatial or not set(axes) <= set(spatial):
        return None
    kept = full([x.rank], 1, amounts.type) if _is_scaled(node) else shape_of(_padded(node))
    places = [axes.index(axis) if axis in axes else len(axes) + axis for axis in spatial]
    amounts = ops.Gather(concat([amounts, cast(kept, amounts.type)], 0), places, 0)
    return ops.Interpolate(x, amounts, spatial, **node.attributes)


@op_replacement(
    "ir.scaled-sizes", ops.Interpolate, **expansion(after=["ir.linear-axes"], once=True)
)
def scaled_sizes(node: Node) -> Value | None:
    """An Interpolate by scales that are not whole is followed by a Slice to floor(size * scale).

    The runtime adds a little to each scale, which at some sizes gives one cell too many.
    """
    if not _is_scaled(node) or are_whole(node.inputs[1]) or (axes := _axes(node)) is None:
        return None
    y = ops.Interpolate(*node.inputs, **node.attributes)
    return ops.Slice(y, [0] * len(axes), _counts(node, axes), [1] * len(axes), axes)


def _axes(node: Node) -> tuple[int, ...] | None:
    """The axes that it resizes, if they are known."""
    x, _, *listed = node.inputs
    if x.shape is None or (listed and not listed[0].tensor):
        return None
    return normal_axes(listed[0].ints("the axes") if listed else range(x.rank), x.rank)


def _is_scaled(node: Node) -> bool:
    return bool(node.attributes["shape_calculation_mode"] == "scales")


def _padded(node: Node) -> Value:
    """The input, as Interpolate pads it first."""
    x, begin, end = node.inputs[0], node.attributes["pads_begin"], node.attributes["pads_end"]
    return ops.Pad(x, begin, end, 0, pad_mode="constant") if any(begin + end) else x


def _counts(node: Node, axes: tuple[int, ...]) -> Value:
    """The result's size along each of the axes."""
    if _is_scaled(node):
        x, scales = _padded(node), cast(node.inputs[1], types.f32)
        # Axis by axis, since one open size in a vector would hide the fixed ones from the runtime.
        pairs = ((size(x, axis), ops.Gather(scales, at, 0)) for at, axis in enumerate(axes))
        return vector(*(scaled_lengths(length, scale) for length, scale in pairs))
    return vector(node.inputs[1])
