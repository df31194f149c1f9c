"""Resolves every replacement's `run_before` and `run_after` into one order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

from moconv.errors import PluginError, suggestion

STAGES = ("lowered", "optimized", "converted")
"""The points to order against. By `lowered`, plugins have replaced their own ops. `converted`
ends the conversion: only the passes of an output format come later."""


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
    """Each pass runs in the earliest stage it may; ties go by plugin name, then as declared."""
    entries: dict[str, Entry[Pass]] = {stage: Entry(stage) for stage in STAGES}
    for plugin, item in contributions:
        if other := entries.get(item.name):
            raise PluginError(
                f"the plugin {plugin!r} declares the pass {item.name!r}, "
                + (f"as does {other.plugin!r}" if other.plugin else "which is a stage's name")
            )
        entries[item.name] = Entry(item.name, plugin, item)
    edges = _edges(entries)
    order = [entry.name for entry in sorted(entries.values(), key=_preference)]
    rank = {name: position for position, name in enumerate(order)}
    if any(rank[first] >= rank[second] for first, second in edges):
        order = _sorted_topologically(entries, edges, rank)
    return [entries[name] for name in order]


def _preference(entry: Entry[Pass]) -> tuple[int, bool, str]:
    if entry.replacement is None:
        return STAGES.index(entry.name), True, ""
    after = STAGES if entry.replacement.target else entry.replacement.run_after
    stages_passed = max((STAGES.index(name) + 1 for name in after if name in STAGES), default=0)
    return stages_passed, False, entry.plugin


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
        edges.append((STAGES[-1], name) if item.target else (name, STAGES[-1]))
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
