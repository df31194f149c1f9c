"""Tensor names, what they are computed from, and the records that stand in for others."""

from collections.abc import Iterable, Mapping, Sequence

from moconv import ConversionError
from moconv.source import SourceGraph, SourceNode, reachable


def alias(name: str, source: str) -> SourceNode:
    return SourceNode(node_of(name), "Identity", [source], [name], {})


def refusal(name: str, error: ConversionError, outputs: Sequence[str] = ()) -> SourceNode:
    """Something that cannot be converted, which matters only if an output needs it."""
    attributes = {"cause": error.cause, "advice": error.advice}
    return SourceNode(name, "Refused", (), outputs or [f"{name}:0"], attributes)


def node_of(tensor: str) -> str:
    return tensor.rpartition(":")[0] or tensor


def with_port(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def ancestors(nodes: Sequence[SourceNode], tensors: Iterable[str]) -> dict[str, None]:
    """These tensors, and all that they are computed from."""
    reads: dict[str, Sequence[str]] = {}
    pending = list(nodes)
    while pending:
        node = pending.pop()
        bodies = [body for body in node.attributes.values() if isinstance(body, SourceGraph)]
        pending += [inner for body in bodies for inner in body.nodes]
        inputs = [*node.inputs, *(name for body in bodies for name in body.outputs)]
        reads.update(dict.fromkeys(node.outputs, inputs))
    return reachable(tensors, lambda name: reads.get(name, ()))


def run_by(
    target: str, nodes: Sequence[SourceNode], controls: Mapping[str, Sequence[str]]
) -> list[SourceNode]:
    """The nodes that a session runs for a target node: what that reads, and what it waits for."""
    if not target:
        return []
    reads = {node.name: [node_of(x) for x in node.inputs] for node in nodes}
    run = reachable([node_of(target)], lambda x: (*reads.get(x, ()), *controls.get(x, ())))
    return [node for node in nodes if node.name in run]


def through_identities(
    name: str, producers: Mapping[str, SourceNode], also: Sequence[str] = ()
) -> str:
    """The tensor that this is a copy of, or that operators in `also` have made it from."""
    seen = set()
    while (node := producers.get(name)) and node.operator in ("Identity", *also) and node.inputs:
        if name in seen:
            break
        seen.add(name)
        name = node.inputs[0]
    return name
