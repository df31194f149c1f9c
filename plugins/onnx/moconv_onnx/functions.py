"""The functions that a model defines for itself."""

from typing import Any

from moconv import ConversionError

DEEPEST_CALLS = 50
MOST_INLINED_NODES = 1_000_000


class LocalFunctions:
    def __init__(self, model: Any = None) -> None:
        functions = () if model is None else model.functions
        self._functions = {(f.domain, f.name, f.overload): f for f in functions}
        self._measures: dict[int, tuple[int, int]] = {}
        if self._functions and self._measure(model.graph, 0)[0] > MOST_INLINED_NODES:
            raise ConversionError(
                f"its functions expand to more than {MOST_INLINED_NODES:,} nodes",
                advice="Export it with loops in place of the repeated calls.",
            )

    def called_by(self, node: Any) -> Any:
        return self._functions and self._functions.get((node.domain, node.op_type, node.overload))

    def _measure(self, graph: Any, depth: int) -> tuple[int, int]:
        """The number of nodes once calls are inlined, and how deep calls and bodies nest."""
        count, height = len(graph.node), 0
        for node in graph.node if depth <= DEEPEST_CALLS else ():
            inner = [self._measure(x.g, depth + 1) for x in node.attribute if x.HasField("g")]
            if function := self.called_by(node):
                if id(function) not in self._measures:
                    self._measures[id(function)] = self._measure(function, depth + 1)
                inner.append(self._measures[id(function)])
            count += sum(nodes for nodes, _ in inner)
            height = max([height, *(levels + 1 for _, levels in inner)])
        if depth + height > DEEPEST_CALLS:
            raise ConversionError(
                f"its functions call themselves, or nest more than {DEEPEST_CALLS} deep",
                advice="Export it without functions.",
            )
        return count, height
