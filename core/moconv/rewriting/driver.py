"""Applies a rewrite to every body of a graph, or to every node of some ops."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from moconv.errors import ContractError, ConversionError
from moconv.graph import Declaration, Graph, Node, Value, bodies
from moconv.graph.builder import build

Equivalent: TypeAlias = Value | Sequence[Value] | None
"""What stands in for a node's outputs. None leaves the node alone."""

_MOST_ROUNDS = 100


def in_all_graphs(graph: Graph, rewrite: Callable[[Graph], Graph]) -> Graph:
    """Apply a rewrite to every body, innermost first, and then to the graph."""
    changes: dict[Value, Value] = {}
    for node in graph.nodes_with_bodies:
        rewritten = {key: in_all_graphs(body, rewrite) for key, body in bodies(node).items()}
        if rewritten != bodies(node):
            outputs = build(node.op, node.inputs, node.attributes | rewritten)
            changes.update(zip(node.outputs, outputs, strict=True))
    return rewrite(graph.substitute(changes))


def rewrite_nodes(
    graph: Graph,
    ops: Sequence[Declaration],
    rewrite: Callable[[Node, Graph], Equivalent],
    name: str,
    once: bool,
) -> Graph:
    """Replace each node of these ops: once, or until nothing changes. `name` is the pass's."""
    for _ in range(_MOST_ROUNDS):
        changes: dict[Value, Value] = {}
        for node in graph.nodes_of(*ops):
            try:
                equivalent = rewrite(node, graph)
            except ConversionError as error:
                raise ConversionError(f"{node}: {error.cause}", error.advice) from error
            if equivalent is not None:
                changes.update(_paired(name, node, equivalent))
        graph = graph.substitute(changes)
        if once or not changes:
            return graph
    raise ContractError(
        f"the pass {name!r} keeps rewriting its own results. "
        "Return None for them, or say once=True."
    )


def _paired(name: str, node: Node, equivalent: Value | Sequence[Value]) -> dict[Value, Value]:
    values = equivalent if isinstance(equivalent, Sequence) else [equivalent]
    if not all(isinstance(value, Value) for value in values):
        raise ContractError(
            f"the pass {name!r} returns {equivalent!r:.80} for {node}. "
            "Return a Value for each output, or None."
        )
    if len(values) != len(node.outputs) or not all(map(Value.may_equal, node.outputs, values)):
        before, after = (", ".join(x.describe() for x in side) for side in (node.outputs, values))
        raise ContractError(f"the pass {name!r} turns {before} of {node} into {after}")
    return {old: new for old, new in zip(node.outputs, values, strict=True) if old is not new}
