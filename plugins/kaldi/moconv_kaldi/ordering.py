"""The order in which to visit a graph that may have cycles."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter


def groups_in_order(reads: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Nodes that read each other form a group. Each group follows those that it reads."""
    try:
        return [[name] for name in TopologicalSorter(reads).static_order()]
    except CycleError:
        import networkx  # slow to import, and only recurrent networks need it

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(reads)
    graph.add_edges_from((name, source) for name, sources in reads.items() for source in sources)
    # Tarjan's algorithm, which this is, finishes a group only after those that it leads to.
    return [sorted(group) for group in networkx.strongly_connected_components(graph)]


def is_cyclic(group: Sequence[str], reads: Mapping[str, Sequence[str]]) -> bool:
    return len(group) > 1 or group[0] in reads[group[0]]
