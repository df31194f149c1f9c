"""Replacements, and the driver that applies one to a graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, TypedDict, Unpack

from moconv.errors import ConversionError, PluginError
from moconv.graph import Declaration, Graph, Node, Value, bodies
from moconv.graph.builder import build
from moconv.graph.dims import may_equal
from moconv.rewriting.patterns import Pattern

Equivalent: TypeAlias = Value | Sequence[Value] | None
"""What stands in for a node's outputs. None leaves the node alone."""

_MOST_ROUNDS = 100


class Placement(TypedDict, total=False):
    run_before: Sequence[str]
    run_after: Sequence[str]
    target: str
    """The output format that alone needs this pass. It then runs when the model is saved."""
    once: bool
    """Rewrite each node just once. By default, a pass is repeated until it changes nothing."""
    when: Callable[[Mapping[str, Any]], bool]
    """Given the options of the conversion or of saving, whether to run at all."""


class Replacement:
    """A named pass. `apply` maps a graph to an equivalent one, and leaves the old one as it was."""

    def __init__(self, name: str, apply: Callable[[Graph], Graph], placement: Placement) -> None:
        self.name = name
        self.apply = apply
        self.run_before = placement.get("run_before", ())
        self.run_after = placement.get("run_after", ())
        self.target = placement.get("target")
        self.when = placement.get("when")


def op_replacement(
    name: str, *ops: Declaration, **placement: Unpack[Placement]
) -> Callable[[Callable[[Node], Equivalent]], Replacement]:
    """Declare a function that rewrites a node of one of these ops."""

    def declare(function: Callable[[Node], Equivalent]) -> Replacement:
        return _node_by_node(name, ops, lambda node, graph: function(node), placement)

    return declare


def pattern_replacement(
    name: str, pattern: Pattern, **placement: Unpack[Placement]
) -> Callable[[Callable[..., Equivalent]], Replacement]:
    """Declare a function that takes a match's last node, and the bound values as keywords."""

    def declare(function: Callable[..., Equivalent]) -> Replacement:
        def rewrite(node: Node, graph: Graph) -> Equivalent:
            bound = pattern.match(node, graph)
            return None if bound is None else function(node, **bound)

        return _node_by_node(name, [pattern.op], rewrite, placement)

    return declare


def graph_replacement(
    name: str, **placement: Unpack[Placement]
) -> Callable[[Callable[[Graph], Graph]], Replacement]:
    """Declare a function that rewrites the model's graph."""
    return lambda function: Replacement(name, function, placement)


def body_replacement(
    name: str, **placement: Unpack[Placement]
) -> Callable[[Callable[[Graph], Graph]], Replacement]:
    """Declare a function that rewrites one graph. It gets each body, and then the model's graph."""
    return lambda function: Replacement(name, partial(in_all_graphs, rewrite=function), placement)


def in_all_graphs(graph: Graph, rewrite: Callable[[Graph], Graph]) -> Graph:
    """Apply a rewrite to every body, innermost first, and then to the graph."""
    changes: dict[Value, Value] = {}
    for node in graph.nodes_with_bodies:
        rewritten = {key: in_all_graphs(body, rewrite) for key, body in bodies(node).items()}
        if rewritten != bodies(node):
            outputs = build(node.op, node.inputs, node.attributes | rewritten)
            changes.update(zip(node.outputs, outputs, strict=True))
    return rewrite(graph.substitute(changes))


def _node_by_node(
    name: str,
    ops: Sequence[Declaration],
    rewrite: Callable[[Node, Graph], Equivalent],
    placement: Placement,
) -> Replacement:
    def until_settled(graph: Graph) -> Graph:
        for _ in range(_MOST_ROUNDS):
            changes: dict[Value, Value] = {}
            for node in graph.nodes_of(*ops):
                try:
                    equivalent = rewrite(node, graph)
                except ConversionError as error:
                    raise ConversionError(f"{node}: {error}") from error
                if equivalent is not None:
                    changes.update(_paired(name, node, equivalent))
            if not changes:
                return graph
            graph = graph.substitute(changes)
            if placement.get("once"):
                return graph
        raise PluginError(f"the pass {name!r} keeps rewriting its own results")

    return body_replacement(name, **placement)(until_settled)


def _paired(name: str, node: Node, equivalent: Value | Sequence[Value]) -> dict[Value, Value]:
    values = [equivalent] if isinstance(equivalent, Value) else equivalent
    if len(values) != len(node.outputs) or not all(map(_may_replace, node.outputs, values)):
        before, after = (", ".join(x.describe() for x in side) for side in (node.outputs, values))
        raise PluginError(f"the pass {name!r} turns {before} of {node} into {after}")
    return {old: new for old, new in zip(node.outputs, values, strict=True) if old is not new}


def _may_replace(old: Value, new: Value) -> bool:
    if old.shape is None or new.shape is None:
        return old.type is new.type
    return (
        old.type is new.type and old.rank == new.rank and all(map(may_equal, old.shape, new.shape))
    )
