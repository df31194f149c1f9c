"""Transposes cost a copy at run time, so fewer are better."""

from moconv import ops
from moconv.graph import Graph, Ints, Node, Value
from moconv.lowerings.basics import transpose


def order_of(node: Node) -> Ints:
    return node.inputs[1].ints("the order of axes")


def inverse(order: Ints) -> Ints:
    return tuple(map(order.index, range(len(order))))


def tidied(graph: Graph) -> Graph:
    """With Transposes in a row merged, equal ones shared, and those that move no data gone."""
    changes: dict[Value, Value] = {}
    made: dict[tuple[Value, Ints], Value] = {}
    parts: dict[Value, tuple[Value, Ints]] = {}
    for node in graph.nodes_of(ops.Transpose):
        x, order, (y,) = node.inputs[0], order_of(node), node.outputs
        if x in parts:
            x, first = parts[x]
            order = tuple([first[axis] for axis in order])
        parts[y] = x, order
        if (x, order) not in made:
            is_needless = order == tuple(range(len(order))) or is_free(x, order)
            is_same = x is node.inputs[0] and not is_needless
            made[x, order] = y if is_same else transposed(x, order)
        if made[x, order] is not y:
            changes[y] = made[x, order]
    return graph.substitute(changes)


def is_free(x: Value, order: Ints) -> bool:
    """Whether x can be had in this order of axes without moving data as the model runs."""
    if x.tensor or not (ones := _certain_ones(x)):
        return x.tensor is not None and x.rank > 2
    moved = [axis for axis in order if axis not in ones]
    return moved == sorted(moved)


def transposed(x: Value, order: Ints) -> Value:
    if x.tensor or not is_free(x, order) or order == tuple(range(x.rank)):
        return transpose(x, order)
    assert x.producer is not None
    source, target = x.producer.inputs[:2]
    if x.producer.op is ops.Reshape:
        return ops.Reshape(source, ops.Gather(target, order, 0))
    ones = _certain_ones(x)
    source = source if x.producer.op is ops.Unsqueeze else ops.Squeeze(x, sorted(ones))
    return ops.Unsqueeze(source, [at for at, axis in enumerate(order) if axis in ones])


def _certain_ones(x: Value) -> set[int]:
    """The axes whose size is 1 by construction, and so at any size of the model's inputs."""
    if (node := x.producer) is None or x.shape is None or len(node.inputs) < 2:
        return set()
    argument = node.inputs[1]
    if node.op is ops.Reshape and not node.attributes["special_zero"]:
        return {axis for axis, size in enumerate(_literals(argument)) if size == 1}
    if argument.tensor and (node.op is ops.Unsqueeze or node.attributes.get("keep_dims")):
        return {axis % x.rank for axis in argument.ints("the axes")}
    return set()


def _literals(vector: Value) -> list[int | None]:
    """The elements of a constant, or of joined vectors, with None for each that is computed."""
    is_joined = vector.producer is not None and vector.producer.op is ops.Concat
    parts = vector.producer.inputs if vector.producer and is_joined else [vector]
    return [
        size
        for part in parts
        for size in (part.ints("a size") if part.tensor else [None] * len(part.elements()))
    ]
