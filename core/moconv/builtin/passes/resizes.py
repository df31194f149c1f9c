"""Interpolation is separable, so Interpolates in a row on different axes are one."""

from moconv import ops
from moconv.graph import Graph, Ints, Node, Value
from moconv.lowerings.basics import require, shape_of, vector
from moconv.plugin import body_replacement


@body_replacement(
    "merge-interpolations", run_after=["lowered", "cancel-transposes"], run_before=["optimized"]
)
def merge_interpolations(graph: Graph) -> Graph:
    """An Interpolate of the rows and then one of the columns become one of both."""
    while True:
        changes: dict[Value, Value] = {}
        for second in graph.nodes_of(ops.Interpolate):
            between, first = second.inputs[0], second.inputs[0].producer
            if first is None or between in changes or not _can_merge(first, second):
                continue
            others = [use for use in graph.uses(between) if use is not second]
            shapes = [use.outputs[0] for use in others if use and use.op is ops.ShapeOf]
            if len(shapes) == len(others):
                changes |= dict.fromkeys(shapes, _shape_after(first, shape_of(first.inputs[0])))
                changes[second.outputs[0]] = _both(first, second)
        if not changes:
            return graph
        graph = graph.substitute(changes)


def _axes(node: Node) -> Ints:
    return tuple(axis % node.inputs[0].rank for axis in node.inputs[2].ints("the axes"))


def _resized(node: Node) -> set[int]:
    return {axis for axis in _axes(node) if node.inputs[0].dims[axis] != node.outputs[0].dims[axis]}


def _can_merge(first: Node, second: Node) -> bool:
    attributes = second.attributes
    if (
        first.op is not ops.Interpolate
        or first.attributes != attributes
        or first.inputs[0].shape is None
    ):
        return False
    is_plain = not any(
        (*attributes["pads_begin"], *attributes["pads_end"], attributes["antialias"])
    )
    names_axes = all(node.inputs[2:] and node.inputs[2].tensor for node in (first, second))
    if not (is_plain and names_axes and attributes["shape_calculation_mode"] == "sizes"):
        return False
    keeps_cells = attributes["coordinate_transformation_mode"] != "tf_half_pixel_for_nn"
    return keeps_cells and not _resized(first) & _resized(second)


def _shape_after(node: Node, shape: Value) -> Value:
    axes = _axes(node)
    places = [axes.index(a) if a in axes else len(axes) + a for a in range(node.inputs[0].rank)]
    return ops.Gather(vector(node.inputs[1], shape), places, 0)


def _both(first: Node, second: Node) -> Value:
    before = shape_of(first.inputs[0])
    between = _shape_after(first, before)
    after = _shape_after(second, between)
    axes = sorted({*_axes(first), *_axes(second)})
    counts = ops.Gather(after, axes, 0)
    # One of the two must leave each axis that they share as it is.
    if shared := sorted({*_axes(first)} & {*_axes(second)}):
        is_kept = ops.Equal(before, between) | ops.Equal(between, after)
        counts = require(counts, ops.Gather(is_kept, shared, 0))
    return ops.Interpolate(first.inputs[0], counts, axes, **second.attributes)
