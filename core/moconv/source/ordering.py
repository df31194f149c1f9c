"""Finds the source nodes that some outputs need, in an order in which they can run."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from moconv.errors import ConversionError
from moconv.source.records import SourceGraph, SourceNode

Key = TypeVar("Key", bound=Hashable)


class Plan(NamedTuple):
    graph: SourceGraph
    outputs: Sequence[str]
    steps: list["Step"]
    read: dict[str, None]
    """Every tensor that is needed, as an ordered set."""
    free: list[str]
    """Those of them that are neither produced nor constant: inputs and outer tensors."""


class Step(NamedTuple):
    node: SourceNode
    bodies: dict[str, Plan]
    captures: Sequence[str]
    """The outer tensors that the node's bodies read."""


def plan(graph: SourceGraph, outputs: Sequence[str], given: Container[str] = ()) -> Plan:
    """Walk back from the outputs, and stop at the tensors that are given."""
    producers = _producers(graph)
    result = Plan(graph, outputs, [], {}, [])
    finished: dict[int, bool] = {}
    stack: list[tuple[Step | None, Iterator[str]]] = [(None, iter(outputs))]
    while stack:
        for name in stack[-1][1]:
            node = None if name in given else producers.get(name)
            if node is None:
                is_free = name and (name in given or name not in graph.constants)
                if is_free and name not in result.read:
                    result.free.append(name)
                result.read[name] = None
                continue
            result.read[name] = None
            if id(node) not in finished:
                finished[id(node)] = False
                step = _step(node)
                stack.append((step, iter((*node.inputs, *step.captures))))
                break
            if not finished[id(node)]:
                raise ConversionError(
                    f"the graph has a cycle through {node}", advice="Export it again."
                )
        else:
            if (done := stack.pop()[0]) is not None:
                finished[id(done.node)] = True
                result.steps.append(done)
    return result


def _producers(graph: SourceGraph) -> dict[str, SourceNode]:
    producers: dict[str, SourceNode] = {}
    inputs = {port.name for port in graph.inputs}
    for node in graph.nodes:
        for name in filter(None, node.outputs):
            if name in producers or name in graph.constants or name in inputs:
                raise ConversionError(
                    f"{node} produces {name!r}, which is defined already",
                    advice="Export the model again.",
                )
            producers[name] = node
    return producers


def _step(node: SourceNode) -> Step:
    bodies: dict[str, Plan] = {}
    captures: dict[str, None] = {}
    for key, body in node.attributes.items():
        if isinstance(body, SourceGraph):
            bodies[key] = plan(body, body.outputs)
            own = {port.name for port in body.inputs}
            captures.update((name, None) for name in bodies[key].free if name not in own)
    return Step(node, bodies, tuple(captures))


def all_nodes(plan: Plan) -> Iterator[SourceNode]:
    for step in plan.steps:
        yield step.node
        for body in step.bodies.values():
            yield from all_nodes(body)


def inverted(edges: Iterable[tuple[Key, Iterable[Key]]]) -> defaultdict[Key, list[Key]]:
    """From what each key reads to what reads each key."""
    readers: defaultdict[Key, list[Key]] = defaultdict(list)
    for reader, sources in edges:
        for source in sources:
            readers[source].append(reader)
    return readers


def reachable(roots: Iterable[Key], next_to: Callable[[Key], Iterable[Key]]) -> dict[Key, None]:
    """As an ordered set."""
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        for key in next_to(pending.pop()):
            if key not in found:
                found[key] = None
                pending.append(key)
    return found
