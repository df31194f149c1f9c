"""Resolves every replacement's `run_before` and `run_after` into one order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

from moconv.errors import PluginError, suggestion

STAGES = (
    "lowered",  # plugins have replaced their own ops
    "optimized",  # the general simplifications have run
    "converted",  # `convert` returns; only passes with a target follow, in `save`
    "target-lowered",  # plugins have built what they want for the format
    "target-expanded",  # the ops that its runtime lacks or gets wrong have given way to others
    "target-fixed",  # all ops, those others too, are guarded against the runtime's faults
)
"""The points to order against, each with what holds by then."""
_CONVERTED = "converted"


class IfPresent(str):
    """A name in `run_before` or `run_after` whose plugin need not be installed."""

    __slots__ = ()


class Ordered(Protocol):
    name: str
    run_before: Sequence[str]
    run_after: Sequence[str]
    target: str | None


Pass = TypeVar("Pass", bound=Ordered)


class Entry(NamedTuple, Generic[Pass]):
    """A place in the schedule. A stage has neither a plugin nor a replacement."""

    name: str
    plugin: str = ""
    replacement: Pass | None = None


def resolve(contributions: Sequence[tuple[str, Pass]]) -> list[Entry[Pass]]:
    """The passes and stages in order. Each pass runs in the earliest stage that it may."""
    entries: dict[str, Entry[Pass]] = {stage: Entry(stage) for stage in STAGES}
    for plugin, item in _in_order_of_ties(contributions):
        if other := entries.get(item.name):
            raise PluginError(
                f"the plugin {plugin!r} declares the pass {item.name!r}, "
                + (f"as does {other.plugin!r}" if other.plugin else "which is a stage's name")
            )
        entries[item.name] = Entry(item.name, plugin, item)
    edges = _edges(entries)
    order = [entry.name for entry in sorted(entries.values(), key=_earliest_place)]
    rank = {name: position for position, name in enumerate(order)}
    if any(rank[first] >= rank[second] for first, second in edges):
        order = _sorted_topologically(entries, edges, rank)
    return [entries[name] for name in order]


def _in_order_of_ties(contributions: Sequence[tuple[str, Pass]]) -> list[tuple[str, Pass]]:
    """Each plugin's passes as declared, and the plugins by the names of their passes.

    A plugin's own name depends on how it was loaded, so it must not count.
    """
    least_names: dict[str, str] = {}
    for plugin, item in contributions:
        least_names[plugin] = min(item.name, least_names.get(plugin, item.name))
    return sorted(contributions, key=lambda contribution: least_names[contribution[0]])


def _earliest_place(entry: Entry[Pass]) -> tuple[int, bool]:
    """The number of stages that must come first. A stage follows the passes that lead to it."""
    if (item := entry.replacement) is None:
        return STAGES.index(entry.name), True
    after = [*item.run_after, _CONVERTED] if item.target else item.run_after
    return max((STAGES.index(name) + 1 for name in after if name in STAGES), default=0), False


def _edges(entries: dict[str, Entry[Pass]]) -> list[tuple[str, str]]:
    edges = list(pairwise(STAGES))
    for name, plugin, item in entries.values():
        if item is None:
            continue
        for other in (*item.run_before, *item.run_after):
            if other not in entries and not isinstance(other, IfPresent):
                raise PluginError(
                    f"the pass {name!r} of the plugin {plugin!r} is ordered against {other!r}, "
                    f"which does not exist.{suggestion(other, entries)}"
                )
        edges.append((_CONVERTED, name) if item.target else (name, _CONVERTED))
        edges += [(name, later) for later in item.run_before if later in entries]
        edges += [(earlier, name) for earlier in item.run_after if earlier in entries]
    return edges


def _sorted_topologically(
    entries: dict[str, Entry[Pass]], edges: list[tuple[str, str]], rank: dict[str, int]
) -> list[str]:
    import networkx  # as slow to import as a small model is to convert, and seldom needed

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(rank)
    graph.add_edges_from(edges)
    try:
        return list(networkx.lexicographical_topological_sort(graph, key=rank.__getitem__))
    except networkx.NetworkXUnfeasible:
        members = [entries[edge[0]] for edge in networkx.find_cycle(graph)]
        cycle = " -> ".join(f"{m.name} ({m.plugin or 'stage'})" for m in (*members, members[0]))
        raise PluginError(f"these passes must each run before the next: {cycle}") from None
