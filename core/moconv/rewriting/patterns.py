"""A small matcher for subgraphs that end in one node."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from moconv.graph import Declaration, Graph, Node, Value

Bindings: TypeAlias = dict[str, Value]


class Constant(str):
    """A name that binds only a constant."""

    __slots__ = ()


class Pattern:
    """A node of one op, whose inputs match further patterns or are bound to names.

    A name that stands twice must be one value, and `name` binds the node's own output. The inputs
    of a commutative op match in either order. An inner node matches only if nothing else uses its
    output, unless it is `shared`.
    """

    def __init__(
        self, op: Declaration, *inputs: "Pattern | str", name: str = "", shared: bool = False
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.name = name
        self.shared = shared

    def match(self, node: Node, graph: Graph) -> Bindings | None:
        return next(self.matches(node, graph), None)

    def matches(self, node: Node, graph: Graph) -> Iterator[Bindings]:
        """Each way in which the node matches."""
        return self._match_node(node, graph, {})

    def _match_node(self, node: Node, graph: Graph, bound: Bindings) -> Iterator[Bindings]:
        if node.op is self.op and len(node.inputs) == len(self.inputs):
            yield from _match_all(self.inputs, node.inputs, graph, bound)
            if self.op.commutative:
                yield from _match_all(self.inputs, node.inputs[::-1], graph, bound)


def _match_all(
    patterns: Sequence[Pattern | str], values: Sequence[Value], graph: Graph, bound: Bindings
) -> Iterator[Bindings]:
    if not patterns:
        yield bound
        return
    for extended in _match_value(patterns[0], values[0], graph, bound):
        yield from _match_all(patterns[1:], values[1:], graph, extended)


def _match_value(
    pattern: Pattern | str, value: Value, graph: Graph, bound: Bindings
) -> Iterator[Bindings]:
    name = pattern if isinstance(pattern, str) else pattern.name
    if bound.get(name, value) is not value or (isinstance(pattern, Constant) and not value.tensor):
        return
    if name:
        bound = {**bound, name: value}
    if isinstance(pattern, str):
        yield bound
    elif value.producer:
        for extended in pattern._match_node(value.producer, graph, bound):
            if pattern.shared or len(graph.uses(value)) == 1:
                yield extended
