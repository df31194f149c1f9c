"""A network of any generation, in nnet3's terms: nodes that each give a row for a frame."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from moconv import ConversionError
from moconv.errors import within
from moconv.source import SourceNode, inverted, reachable
from moconv_kaldi.limits import MOST_COLUMNS, MOST_FRAMES, MOST_NODES, at_most


class Fields(dict[str, Any]):
    """A component's fields, under their tags in snake case."""

    def __missing__(self, name: str) -> Any:
        raise ConversionError(f"its field <{name.title().replace('_', '')}> is missing")

    def without(self, *names: str) -> "Fields":
        return Fields({name: value for name, value in self.items() if name not in names})


class Component(NamedTuple):
    type: str
    fields: Fields


class Network:
    """Nodes by name. One of Kaldi's nodes may take several, whose records all bear its name.

    Only descriptors read other frames than their own, so every component is a function of one row.
    A width of 0 is that of an unknown component, and fits anything.
    """

    def __init__(self, generation: int) -> None:
        self.generation = generation
        self.nodes: dict[str, SourceNode] = {}
        self.widths: dict[str, int] = {}
        self.outputs = ["output"]
        self.modulus = 1
        """The period that Kaldi takes the network to have."""
        self._owner = "output"
        self._applied: dict[object, str] = {}
        self._count = 0

    @contextmanager
    def defining(self, name: str, type: str) -> Iterator[str]:
        """New nodes, and errors, belong to this one of Kaldi's."""
        self._owner = name
        with within(f"node {name!r} ({type})"):
            yield name

    def put(self, name: str, operator: str, inputs: Sequence[str], /, **attributes: Any) -> None:
        """Add a node under this name, or replace one."""
        at_most(len(self.nodes), MOST_NODES, "the number of nodes")
        self.nodes[name] = SourceNode(
            self._owner, operator, inputs, [name], attributes, self.generation
        )

    def add(self, operator: str, inputs: Sequence[str], width: int, /, **attributes: Any) -> str:
        at_most(width, MOST_COLUMNS, "the number of columns")
        self._count += 1
        name = f"{self._owner}/{self._count}"
        self.put(name, operator, inputs, **attributes)
        self.widths[name] = width
        return name

    def add_input(self, name: str, width: int) -> str:
        self.nodes[name] = SourceNode(name, "Input", [], [name], {})
        self.widths[name] = width
        return name

    def define(self, name: str, x: str) -> str:
        """Make a name stand for another node."""
        self.put(name, "Offset", [x], frames=0)
        self.widths[name] = self.widths[x]
        return name

    def rename(self, old: str, new: str) -> None:
        """Readers follow the node to its new name."""
        self.nodes[new], self.widths[new] = self.nodes.pop(old), self.widths[old]
        for name, node in self.nodes.items():
            if old in node.inputs:
                self.nodes[name] = node._replace(
                    inputs=[new if x == old else x for x in node.inputs]
                )

    def named(self, name: str) -> str:
        if name not in self.widths:
            raise ConversionError(f"it reads {name!r}, which is not a node")
        return name

    def apply(self, descriptor: str, *inputs: str, **attributes: float) -> str:
        """A descriptor that is as wide as each of its operands. Equal ones are one node."""
        key = (descriptor, inputs, *attributes.values())
        if self._applied.get(key) not in self.nodes:
            widths = sorted({self.widths[x] for x in inputs} - {0}) or [0]
            if widths[1:]:
                raise ConversionError(f"the operands of {descriptor} differ in size: {widths}")
            self._applied[key] = self.add(descriptor, inputs, widths[0], **attributes)
        return self._applied[key]

    def offset(self, x: str, frames: int) -> str:
        at_most(frames, MOST_FRAMES, "an offset")
        return self.apply("Offset", x, frames=frames) if frames else x

    def append(self, parts: Sequence[str]) -> str:
        if not parts:
            raise ConversionError("it reads no frames")
        widths = [self.widths[x] for x in parts]
        return self.add("Append", parts, sum(widths) * all(widths)) if parts[1:] else parts[0]

    def columns(self, x: str, first: int, count: int) -> str:
        if 0 < self.widths[x] < first + count:
            raise ConversionError(
                f"it takes columns {first} to {first + count - 1} of only {self.widths[x]}"
            )
        return self.add("Columns", [x], count, first=first, count=count)

    def const(self, fill: float, width: int) -> str:
        return self.add("Const", [], width, fill=fill, shape=(1, width))

    def check_width(self, x: str, width: int) -> None:
        if width and self.widths[x] not in (0, width):
            raise ConversionError(f"it takes {width} columns, but its input has {self.widths[x]}")

    def each(self, *operators: str) -> Iterator[tuple[str, SourceNode]]:
        """The present nodes of some operators, each as the one being defined."""
        for name, node in [item for item in self.nodes.items() if item[1].operator in operators]:
            self._owner = node.name
            yield name, node

    def reads(self) -> dict[str, Sequence[str]]:
        return {name: node.inputs for name, node in self.nodes.items()}

    def keep_needed_by(self, names: Iterable[str]) -> None:
        needed = reachable(names, lambda name: self.nodes[name].inputs)
        self.nodes = {name: node for name, node in self.nodes.items() if name in needed}

    def downstream(self, names: Iterable[str], *, stops: Sequence[str] = ()) -> dict[str, None]:
        """These nodes and all that read them, up to but without any of the `stops` operators."""
        readers = inverted(
            (name, x.inputs) for name, x in self.nodes.items() if x.operator not in stops
        )
        return reachable(names, lambda name: readers.get(name, ()))
