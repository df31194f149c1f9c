"""Finds the weights that may become integers: those of matrix products and embedding tables."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from moconv import ops
from moconv.graph import Graph, Node, Tensor, Value
from moconv.graph.dims import bounds, normal_axis, static
from moconv.source import reachable

_FEWEST_WEIGHTS = 4096
_SHORTEST_AXIS = 16
"""Fewer weights than these gain little, and are often settings rather than learned."""
_MOST_EXPERTS = 512
_MOVING = (ops.Concat, ops.Convert, ops.Broadcast, ops.Slice, ops.Split, ops.Tile, ops.Transpose)


class Use(NamedTuple):
    """A node's input that is a weight, as it is stored."""

    node: Node
    position: int
    name: str
    tensor: Tensor
    axis: int
    """What a product sums over, or the rows of a table."""

    @property
    def key(self) -> object:
        """Equal for tied weights."""
        return type(self.tensor.data), self.tensor.data, self.tensor.shape, self.axis


def from_elements(graph: Graph) -> set[Value]:
    """The values that depend on the elements of an input, rather than on sizes alone."""
    found = set(graph.inputs)
    for node in graph.nodes:
        if node.op is not ops.ShapeOf and not found.isdisjoint(node.inputs):
            found.update(node.outputs)
    return found


def weight_uses(graph: Graph) -> Iterator[Use]:
    """Without those in bodies. Weights that meet only sizes encode positions, and are left out."""
    data = from_elements(graph)
    for node in graph.nodes_of(ops.MatMul, ops.Einsum, ops.Gather):
        for position, x in enumerate(node.inputs) if node.outputs[0] in data else ():
            if x in data or not x.type.is_float or not (found := _stored(x)):
                continue
            name, tensor = found
            shape, axes = tensor.shape, _grouped_axes(node, position)
            if len(shape) < 2 or not axes or axes[-1] - axes[0] >= len(axes):
                continue
            length = prod(shape[axes[0] : axes[-1] + 1])
            if prod(shape) < _FEWEST_WEIGHTS or length < _SHORTEST_AXIS:
                continue
            (y,) = node.outputs
            if not (_holds_factors(y, graph, data) if node.op is ops.Gather else _routes(y, graph)):
                merged = (*shape[: axes[0]], length, *shape[axes[-1] + 1 :])
                yield Use(node, position, name, Tensor(tensor.type, merged, tensor.data), axes[0])


def _grouped_axes(node: Node, position: int) -> Sequence[int]:
    rank = node.inputs[position].rank
    if node.op is ops.MatMul:
        is_flipped = node.attributes["transpose_b" if position else "transpose_a"]
        return [rank - 2 if is_flipped != bool(position) else rank - 1]
    if node.op is ops.Gather:
        is_lookup = static(node.inputs[2].elements()) in ((0,), (-rank,))
        return range(1, rank) if is_lookup and not node.attributes["batch_dims"] else ()
    operands, arrow, result = node.attributes["equation"].partition("->")
    term = operands.split(",")[position]
    if not arrow or len(set(term)) != rank or "." in term:
        return ()
    return [axis for axis, label in enumerate(term) if label not in result]


def _holds_factors(rows: Value, graph: Graph, data: set[Value]) -> bool:
    """Whether what is looked up multiplies other data of its width, as RoPE's cos and sin do."""

    def views(x: Value) -> list[Value]:
        return [y for use in graph.uses(x) if use and _keeps_rows(use) for y in use.outputs]

    products = (use for x in reachable([rows], views) for use in graph.uses(x) if use)
    return any(
        use.op is ops.Multiply and all(x in data and x.dims[-1:] != (1,) for x in use.inputs)
        for use in products
    )


def _routes(scores: Value, graph: Graph) -> bool:
    """Whether they choose among a few experts, where a small error would pick another one."""
    node = graph.only_use(scores)
    if node and node.op is ops.Softmax:
        node = graph.only_use(node.outputs[0])
    return bool(node and node.op is ops.TopK and bounds(scores.dims[-1])[1] <= _MOST_EXPERTS)


def _keeps_rows(node: Node) -> bool:
    """It moves them, or adds one number to each, as the check of a lookup does."""
    is_shift = node.op is ops.Add and node.inputs[1].dims[-1:] == (1,)
    return is_shift or node.op.reshapes or node.op in _MOVING


def _stored(x: Value, steps: int = 8) -> tuple[str, Tensor] | None:
    """The name and the floats behind a value that only casts, moves or picks rows of a constant."""
    if x.tensor:
        return (x.name, x.tensor) if x.type.is_float else None
    node, shape = x.producer, static(x.shape)
    if not (node and shape and steps and node.inputs):
        return None
    if not (found := _stored(node.inputs[0], steps - 1)):
        return None
    name, tensor = found
    if node.op.reshapes or (node.op is ops.Convert and x.type.is_float):
        return name, Tensor(tensor.type, shape, tensor.data)
    if node.op is ops.Transpose:
        return name, tensor.permuted(node.inputs[1].ints("the order of axes"))
    if shape[1:] == tensor.shape[1:] and (first := _first_row(x, node)) is not None:
        return name, tensor.sliced(first, first + shape[0])
    return None


def _first_row(x: Value, node: Node) -> int | None:
    """Where x begins in the node's input, if it is a run of its rows."""
    if not all(setting.tensor for setting in node.inputs[1:]):
        return None
    if node.op in (ops.Split, ops.VariadicSplit):
        earlier = node.outputs[: node.outputs.index(x)]
        return sum(static([y.dims[0] for y in earlier]) or ())
    if node.op is not ops.Slice:
        return None
    starts, _, steps, axes = (setting.ints("the slice") for setting in node.inputs[1:])
    if steps != (1,) or normal_axis(axes[0], x.rank):
        return None
    return slice(starts[0], None).indices((static(node.inputs[0].shape) or (0,))[0])[0]
