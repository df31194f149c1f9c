"""SpaceToBatch, a convolution and BatchToSpace are how TensorFlow spells a dilated convolution."""

from moconv import ops
from moconv.graph import Graph, Node, Op, Value
from moconv.lowerings.blocks import BatchToSpace, SpaceToBatch, pad_blocked_axes

_CONVOLUTIONS = (ops.Convolution, ops.GroupConvolution)
_ARRANGING = (ops.Transpose, ops.Squeeze, ops.Unsqueeze)


def fuse_dilated_convolutions(graph: Graph) -> Graph:
    """BatchToSpace(Convolution(SpaceToBatch(x))) -> Convolution(x), dilated by the block."""
    changes = {}
    for last in graph.nodes_of(BatchToSpace):
        chain, x = [], last.inputs[0]
        while (
            x.producer and x.producer.op in _CONVOLUTIONS + _ARRANGING and len(graph.uses(x)) == 1
        ):
            chain.append(x.producer)
            x = x.producer.inputs[0]
        first = x.producer
        is_pair = first and first.op is SpaceToBatch and first.attributes == last.attributes
        if first and is_pair and (y := _dilated(first, chain[::-1], last)) is not None:
            changes[last.outputs[0]] = y
    return graph.substitute(changes)


def _dilated(first: Node, chain: list[Node], last: Node) -> Value | None:
    """Cropping the result is the same as padding the input less."""
    x, block = first.inputs[0], first.attributes["block"]
    windows = [node for node in chain if node.op in _CONVOLUTIONS]
    if len(windows) != 1 or not _is_plain(windows[0]) or x.shape is None:
        return None
    moved = list(range(1 + len(block)))
    origins = _origins(chain[: chain.index(windows[0])], x.rank)
    if origins[0] != 0 or origins[1] in moved or _origins(chain, x.rank)[: len(moved)] != moved:
        return None

    def per_axis(numbers: tuple[int, ...], others: int) -> tuple[int, ...]:
        return tuple(numbers[axis - 1] if axis in moved else others for axis in origins[2:])

    begin, end = (first.inputs[at] - last.inputs[at] for at in (1, 2))
    window = windows[0].attributes | {"dilations": per_axis(block, 1)}
    if begin.tensor and end.tensor and min(*begin.ints("pads"), *end.ints("pads")) >= 0:
        window["pads_begin"], window["pads_end"] = (
            per_axis(p.ints("pads"), 0) for p in (begin, end)
        )
    else:
        x = pad_blocked_axes(x, begin, end)
    for node in chain:
        assert isinstance(node.op, Op)
        x = node.op(x, *node.inputs[1:], **(window if node is windows[0] else node.attributes))
    return x


def _is_plain(convolution: Node) -> bool:
    window = convolution.attributes
    is_padded = window["auto_pad"] != "explicit" or any(window["pads_begin"] + window["pads_end"])
    return not is_padded and set(window["strides"] + window["dilations"]) == {1}


def _origins(chain: list[Node], rank: int) -> list[int]:
    """For each axis after these nodes, which it was before them. An added one has -1."""
    axes = list(range(rank))
    for node in chain:
        if node.op is ops.Transpose:
            axes = [axes[axis] for axis in node.inputs[1].ints("the order of axes")]
        elif node.op is ops.Squeeze:
            dropped = {axis % len(axes) for axis in node.inputs[1].ints("the axes")}
            axes = [axis for at, axis in enumerate(axes) if at not in dropped]
        elif node.op is ops.Unsqueeze:
            for at in sorted(
                axis % node.outputs[0].rank for axis in node.inputs[1].ints("the axes")
            ):
                axes.insert(at, -1)
    return axes
