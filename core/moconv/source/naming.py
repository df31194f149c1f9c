"""Finds the tensor that the user means: by its own name, or by a node's name and a port."""

import re
from functools import cached_property

from moconv.errors import UsageError, suggestion
from moconv.source.records import SourceModel, SourceNode


class Names:
    def __init__(self, model: SourceModel) -> None:
        self._model = model
        self.readers: dict[str, SourceNode] = {}
        """For a tensor that was named as a node's input, that node."""

    @cached_property
    def _tensors(self) -> set[str]:
        graph = self._model.graph
        produced = {name for node in graph.nodes for name in node.outputs if name}
        return produced.union(graph.constants, (port.name for port in graph.inputs))

    def tensor(self, name: str, option: str) -> str:
        """`node:1` is an output of a node, and `1:node` an input."""
        if (own := self._model.tensor_name(name)) in self._tensors:
            return own
        for node in self._model.graph.nodes:
            if node.name and node.name in name and (found := self._at_port(node, name, option)):
                return found
        graph = self._model.graph
        ends = [port.name for port in graph.inputs] if option == "--input" else graph.outputs
        hint = suggestion(own, self._tensors) or f" The model's own: {', '.join(map(repr, ends))}."
        raise UsageError(f"{option} names {own!r}, but the model has no such tensor.{hint}")

    def _at_port(self, node: SourceNode, name: str, option: str) -> str | None:
        match = re.fullmatch(rf"(?:(\d{{1,6}}):)?{re.escape(node.name)}(?::(\d{{1,6}}))?", name)
        if match is None or (match[1] and match[2]):
            return None
        is_input = match[1] or (option == "--input" and not match[2])
        tensors, port = node.inputs if is_input else node.outputs, int(match[1] or match[2] or 0)
        if port >= len(tensors) or not tensors[port]:
            side = "input" if is_input else "output"
            raise UsageError(f"{option} names {name!r}, but {node} has no {side} {port}")
        if is_input and option == "--input":
            self.readers[tensors[port]] = node
        return tensors[port]
