"""Makes writes in place explicit: each gives a new version of the tensor that owns the memory.

A view is taken again from that version when it is next read. To find which cells a write through a
view reaches, the same view is taken of the cells' numbers.
"""

from collections.abc import Sequence
from typing import NamedTuple

from moconv import ConversionError
from moconv.source import Input, SourceNode
from moconv_torch.pairs import COMPLEX

CELLS, WRITTEN = "cells", "written"


def alias(source: str, name: str) -> SourceNode:
    return SourceNode(name, "aten.alias", [source], [name], {"x": Input(0)})


class _View(NamedTuple):
    """The output of a node whose input at `place` is `parent`."""

    owner: str
    parent: str
    node: SourceNode
    output: int
    place: int


class Writes:
    def __init__(self, nodes: list[SourceNode]) -> None:
        self._nodes = nodes
        self._views: dict[str, _View] = {}
        self._same: dict[str, str] = {}
        self._latest: dict[str, str] = {}
        self._taken: dict[tuple[str, str], str] = {}
        """For a view and a version of its owner, the tensor that holds it."""

    def is_written(self, name: str) -> bool:
        return name in self._latest

    def current(self, name: str) -> str:
        name = self._same.get(name, name)
        version = tensor = self._latest.get(owner := self._owner(name), owner)
        if (name, version) in self._taken:
            return self._taken[name, version]
        for step in self._path(name):
            if (step, version) not in self._taken:
                self._taken[step, version] = self._retaken(step, tensor)
            tensor = self._taken[step, version]
        return tensor

    def add(self, node: SourceNode) -> SourceNode:
        self._nodes.append(node := node._replace(inputs=list(map(self.current, node.inputs))))
        return node

    def view(self, node: SourceNode, of_each: bool = False) -> None:
        """The results are views of the first input, or `of_each` input in turn."""
        added = self.add(node)
        for at, name in enumerate(node.outputs):
            place = at if of_each else 0
            parent = self._same.get(node.inputs[place], node.inputs[place])
            self._views[name] = _View(owner := self._owner(parent), parent, added, at, place)
            self._taken[name, self._latest.get(owner, owner)] = name

    def reshape(self, node: SourceNode) -> None:
        """From here on, the input's name means the new view."""
        self.view(node)
        old = self._same.get(node.inputs[0], node.inputs[0])
        for name in [node.inputs[0], *(name for name, same in self._same.items() if same == old)]:
            self._same[name] = node.outputs[0]

    def write(self, node: SourceNode) -> None:
        target, (result, *_) = self._same.get(node.inputs[0], node.inputs[0]), node.outputs
        owner, path = self._owner(target), self._path(target)
        before = self._latest.get(owner, owner)
        self.add(node)
        self._same[result], self._latest[owner] = target, result
        if path:
            cells = self._emit(CELLS, x=before)
            for step in path:
                cells = self._retaken(step, cells, keeps_type=False)
            self._latest[owner] = self._emit(WRITTEN, x=before, cells=cells, new=result)
            self._taken[target, self._latest[owner]] = result

    def refuse_writing(self, node: SourceNode) -> None:
        """A node without results, or with `out`, is there for what it does to its arguments."""
        if node.inputs:
            raise ConversionError(
                f"{node} works through a side effect",
                advice="Call run_decompositions() before saving.",
            )

    def _owner(self, name: str) -> str:
        return self._views[name].owner if name in self._views else name

    def _path(self, name: str) -> Sequence[str]:
        """The views that lead from the owner to the tensor."""
        path = []
        while name in self._views:
            path.append(name)
            name = self._views[name].parent
        return path[::-1]

    def _retaken(self, name: str, source: str, keeps_type: bool = True) -> str:
        _, _, node, output, place = self._views[name]
        outputs = [f"{x}#{len(self._nodes)}" for x in node.outputs]
        if node.operator.removeprefix(COMPLEX) in ("aten.to", "aten.type_as"):
            return source
        self._nodes.append(
            node._replace(
                inputs=[*node.inputs[:place], source, *node.inputs[place + 1 :]],
                outputs=outputs,
                types=node.types if keeps_type else (),
            )
        )
        return outputs[output]

    def _emit(self, operator: str, **inputs: str) -> str:
        name = f"{operator}#{len(self._nodes)}"
        attributes = {key: Input(at) for at, key in enumerate(inputs)}
        self._nodes.append(SourceNode(name, operator, list(inputs.values()), [name], attributes))
        return name
