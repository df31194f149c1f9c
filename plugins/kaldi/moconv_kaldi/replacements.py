"""Lowers convolutions and pooling, so that a stack of them stays in feature maps throughout."""

from moconv import ops
from moconv.graph import Graph, Node, Op, Value, constant
from moconv.graph.dims import static
from moconv.lowerings.basics import concat, flatten, move_axis, slice_axis
from moconv.plugin import Pattern, body_replacement, op_replacement, pattern_replacement
from moconv_kaldi.own_ops import Convolution, Image, Pooling, ToMaps, ToRows

_ELEMENTWISE = (ops.Add, ops.Multiply, ops.ReLU, ops.Sigmoid, ops.Tanh)


@body_replacement("kaldi.stay-in-maps", run_before=["kaldi.skip-rows"])
def stay_in_maps(graph: Graph) -> Graph:
    """What follows a convolution is done before ToRows, where the runtime can fuse it."""
    maps: dict[Value, Value] = {}
    changes: dict[Value, Value] = {}
    for node in graph.nodes:
        if node.op is ToRows:
            maps[node.outputs[0]] = node.inputs[0]
        elif node.inputs[0] in maps and (y := _on_maps(node, maps[node.inputs[0]])) is not None:
            maps[node.outputs[0]], changes[node.outputs[0]] = y, ToRows(y)
    return graph.substitute(changes)


def _on_maps(node: Node, maps: Value) -> Value | None:
    x, *others = node.inputs
    if not all(other.tensor for other in others) or not isinstance(node.op, Op):
        return None
    if node.op is ops.Slice and others[-1].ints("the axes") == (0,):
        return ops.Slice(maps, *others)
    if node.op in _ELEMENTWISE and all(other.shape in ((), (1, x.dims[1])) for other in others):
        return node.op(maps, *(_like(other, maps) for other in others), **node.attributes)
    return None


def _like(row: Value, maps: Value) -> Value:
    """A constant row in the layout of the maps, and just once if it is the same at all places."""
    if not row.rank:
        return row
    channels, *extent = static(maps.dims[1:]) or ()
    cells = row.array("a parameter").reshape(-1, channels)
    if (cells == cells[0]).all():
        return constant(cells[0].reshape(1, channels, *[1] * len(extent)))
    return constant(cells.T.reshape(1, channels, *extent))


@pattern_replacement("kaldi.skip-rows", Pattern(ToMaps, "rows"), run_before=["kaldi.lower-to-maps"])
def skip_rows(node: Node, rows: Value) -> Value | None:
    """Maps that were flattened, and perhaps appended, only to be unflattened."""
    image, source = node.attributes["image"], rows.producer
    if source is None or image.channel_axis != -1:
        return None
    is_append = source.op is ops.Concat and source.attributes["axis"] == 1
    flattenings = [x.producer for x in source.inputs] if is_append else [source]
    parts = [other.inputs[0] for other in flattenings if other and other.op is ToRows]
    rest = (image.channels, *image.extent[1:])
    if len(parts) < len(flattenings) or any((y.dims[1], *y.dims[3:]) != rest for y in parts):
        return None
    return concat(parts, 2)


@op_replacement("kaldi.lower-convolution", Convolution, run_before=["lowered"])
def lower_convolution(node: Node) -> Value:
    """OpenVINO takes the padding at the far end, where Kaldi takes the number of places."""
    (maps, weights), window = node.inputs, node.attributes
    places, strides, dilations, before = (
        window[name] for name in ("places", "strides", "dilations", "padding")
    )
    axes = zip(maps.dims[2:], weights.dims[2:], places, strides, dilations, before, strict=True)
    after = tuple(
        max(0, (count - 1) * step + (kernel - 1) * gap + 1 - pad - size)
        for size, kernel, count, step, gap, pad in axes
    )
    y = ops.Convolution(
        maps, weights, strides=strides, dilations=dilations, pads_begin=before, pads_end=after
    )
    for axis, count in enumerate(places, 2):
        y = y if y.dims[axis] == count else slice_axis(y, axis, 0, count)
    return y


@op_replacement("kaldi.lower-pooling", Pooling, run_before=["lowered"])
def lower_pooling(node: Node) -> Value:
    (maps,), kernel, strides = node.inputs, node.attributes["kernel"], node.attributes["strides"]
    if node.attributes["mode"] == "max":
        return ops.MaxPool(maps, kernel=kernel, strides=strides)[0]
    return ops.AvgPool(maps, kernel=kernel, strides=strides, exclude_pad=True)


@op_replacement("kaldi.lower-to-maps", ToMaps, run_before=["lowered"])
def lower_to_maps(node: Node) -> Value:
    image: Image = node.attributes["image"]
    unflattened = ops.Reshape(node.inputs[0], [0, *image.sizes], special_zero=True)
    return move_axis(unflattened, 1 + image.channel_axis % len(image.sizes), 1)


@op_replacement(
    "kaldi.lower-to-rows", ToRows, run_after=["kaldi.skip-rows"], run_before=["lowered"]
)
def lower_to_rows(node: Node) -> Value:
    return flatten(move_axis(node.inputs[0], 1, -1))


OF_OPS = [lower_convolution, lower_pooling, lower_to_maps, lower_to_rows]
OF_PATTERNS = [stay_in_maps, skip_rows]
