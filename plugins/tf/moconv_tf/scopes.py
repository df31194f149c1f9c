"""Finds the branch or the loop that each node of a TF1 graph runs in.

TF1 has no nested graphs. A Switch sends a tensor down one of two branches, where all that reads it
is dead unless that branch is taken, and an Enter takes a tensor into a loop's frame.
"""

from collections.abc import Container, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeAlias

from moconv import ConversionError
from moconv.source import SourceNode
from moconv_tf.records import DEEPEST_NESTING, Records
from moconv_tf.tracing import alias, node_of


class Level(NamedTuple):
    """A predicate and the value that it has, or a frame's name and None."""

    key: str
    side: bool | None = None


Scope: TypeAlias = tuple[Level, ...]


def uses_scopes(nodes: Sequence[SourceNode]) -> bool:
    return any(node.operator in ("Switch", "Enter") for node in nodes)


class Scopes:
    """`placed` has each node that can run. A Switch of a branch has become Identities by then."""

    def __init__(self, nodes: Sequence[SourceNode], records: Records, fed: Container[str]) -> None:
        self.placed: list[tuple[SourceNode, Scope]] = []
        self.of_tensor: dict[str, Scope | None] = {}
        """None for a tensor that is always dead."""
        self._of_node: dict[str, Scope | None] = {}
        self._records = records
        self._fed = fed
        self._producers = {name: node for node in nodes for name in node.outputs}
        by_name: dict[str, list[SourceNode]] = {}
        for node in nodes:
            by_name.setdefault(node.name, []).append(node)
        for name in self._in_order(by_name):
            scopes = [self._of_node.get(other, ()) for other in records.controls.get(name, ())]
            if name not in by_name:  # a constant, which only its control edges place
                self._of_node[name] = self.of_tensor[f"{name}:0"] = _innermost(scopes)
            for node in by_name.get(name, ()):
                self._place(node, scopes)

    def inner_nodes(self) -> set[str]:
        switches = {node.name for node in self._producers.values() if node.operator == "Switch"}
        return switches | {name for name, scope in self._of_node.items() if scope != ()}

    def _forward_inputs(self, node: SourceNode) -> list[str]:
        return [x for x in node.inputs if self._operator_of(x) != "NextIteration"]

    def _operator_of(self, tensor: str) -> str:
        return self._producers[tensor].operator if tensor in self._producers else ""

    def _in_order(self, by_name: dict[str, list[SourceNode]]) -> list[str]:
        sorter = TopologicalSorter(self._records.controls)
        for name, nodes in by_name.items():
            inputs = [x for node in nodes for x in self._forward_inputs(node)]
            sources = {
                self._producers[x].name if x in self._producers else node_of(x): None
                for x in inputs
            }
            sorter.add(name, *(source for source in sources if source != name))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            raise ConversionError(
                f"the graph has a cycle through node {error.args[1][0]!r}",
                advice="Export it again.",
            ) from error

    def _place(self, node: SourceNode, controls: list[Scope | None]) -> None:
        inputs = self._forward_inputs(node)
        scopes = [self.of_tensor.get(x, ()) for x in inputs]
        if node.operator == "Merge" and len(inputs) == len(node.inputs):
            live = [(x, s) for x, s in zip(inputs, scopes, strict=True) if s is not None]
            if len(live) == 1:
                node, scopes = alias(node.outputs[0], live[0][0]), [live[0][1]]
            elif live:
                scopes = [min((s for _, s in live), key=len)[:-1]]
        scope = _innermost([*scopes, *controls])
        if scope is not None and node.operator == "Enter":
            scope = (*scope, Level(str(node.attributes.get("frame_name"))))
        elif scope is not None and node.operator == "Exit":
            scope = scope[:-1]
        if scope and len(scope) > DEEPEST_NESTING:
            raise ConversionError(f"{node} lies more than {DEEPEST_NESTING} levels deep")
        self._of_node[node.name] = scope
        self.of_tensor.update(dict.fromkeys(node.outputs, scope))
        if scope is None:
            return
        if node.operator == "Switch" and inputs[1:] and self._operator_of(inputs[1]) != "LoopCond":
            self._branch(node, scope)
        else:
            self.placed.append((node, scope))

    def _branch(self, switch: SourceNode, scope: Scope) -> None:
        predicate, known = self._predicate(switch.inputs[1])
        for side, name in zip((False, True), switch.outputs, strict=False):
            inner = (*scope, Level(predicate, side)) if known is None else scope
            self.of_tensor[name] = inner if known in (None, side) else None
            if known in (None, side):
                self.placed.append((alias(name, switch.inputs[0]), inner))

    def _predicate(self, name: str) -> tuple[str, bool | None]:
        """The tensor that it is a copy of, and its value if that is fixed."""
        while name not in self._fed and self._operator_of(name) == "Identity":
            name = self._producers[name].inputs[0]
        source, is_negated = name, False
        while source not in self._fed and self._operator_of(source) in _PASSING_ON:
            is_negated ^= self._operator_of(source) == "LogicalNot"
            source = self._producers[source].inputs[0]
        tensor = None if source in self._fed else self._records.constants.get(source)
        return name, None if tensor is None else bool(tensor.read().any()) ^ is_negated


_PASSING_ON = ("Identity", "LogicalNot", "PlaceholderWithDefault", "Squeeze", "Switch", "Enter")


def _innermost(scopes: Sequence[Scope | None]) -> Scope | None:
    return None if None in scopes else max(filter(None, scopes), key=len, default=())
