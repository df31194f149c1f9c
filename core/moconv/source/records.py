"""The plain records that a frontend's reader returns."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from moconv.graph import Array, ElementType, Metadata, Shape, SourceFile, State, Tensor
from moconv.graph.dims import format_shape

SideFiles: TypeAlias = Callable[[str], AbstractContextManager[Mapping[str, Callable[[], bytes]]]]
"""Takes the output format's name, and is entered before the weights are written.

It gives a function for each file to save beside the model, which is called after them. Where that
returns no bytes, there is no such file afterwards, not even an old one.
"""
Samples: TypeAlias = Callable[[int], Sequence[Mapping[str, Array]]]
"""Takes a seed, and gives the inputs of some successive calls."""


class Port(NamedTuple):
    """A named tensor at the edge of a model. The type is None where it is not a supported one."""

    name: str
    type: ElementType | None = None
    shape: Shape = None

    def describe(self) -> str:
        return f"{self.type}{format_shape(self.shape)}"


class Input(NamedTuple):
    """Stands for one of a node's inputs inside an attribute, for frameworks that name arguments."""

    position: int


class SourceNode(NamedTuple):
    """Tensors are named, and an empty name is an omitted one. An attribute may be a SourceGraph."""

    name: str
    operator: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]
    version: int = 1
    types: Sequence[ElementType | None] = ()
    """What the file declares for the outputs. The extractor's results are cast to these."""
    place: str = ""
    """The line of the user's code that it stems from, if the file tells."""

    @property
    def label(self) -> str:
        """What to call the node, even if it has no name."""
        return self.name or next(filter(None, self.outputs), "")

    def __str__(self) -> str:
        return f"node {self.label!r} ({self.operator})"


class SourceGraph(NamedTuple):
    """The nodes may be in any order. A nested graph may read outer tensors by name."""

    nodes: Sequence[SourceNode]
    inputs: Sequence[Port]
    outputs: Sequence[str]
    constants: Mapping[str, Tensor]


class SourceModel(NamedTuple):
    graph: SourceGraph
    files: Sequence[SourceFile]
    """Every file that was read. Saving never overwrites one."""
    declared: Callable[[str], Port | None] = lambda name: None
    """What the file itself says about an inner tensor, for cutting the graph there."""
    tensor_name: Callable[[str], str] = lambda name: name
    """The tensor that the user means by a name."""
    normalize: "Callable[[Sequence[Port], Sequence[str]], SourceModel] | None" = None
    """For a graph whose meaning depends on where it is cut. Given the chosen inputs and outputs,
    it returns the model that lies between them, ready for extraction."""
    states: Mapping[str, State] = MappingProxyType({})
    """By the name of the graph's input. The tensors that they name need not be outputs."""
    metadata: Metadata = MappingProxyType({})
    notes: Sequence[str] = ()
    """Sentences for the user."""
    side_inputs: Container[str] = ()
    """Inputs besides states that `--batch` and preprocessing leave alone unless it names them."""
    check_inputs: Callable[[Sequence[Port]], None] = lambda ports: None
    """Raises if the model cannot take the inputs as the user has shaped them."""
    inner_tensors: Sequence[str] = ()
    """The file's tensors in the order that they are computed, if normalizing has renamed them."""
    name: str | None = None
    """That of the output files, unless the user gives one. The default is the source's."""
    side_files: SideFiles | None = None
    samples: Samples | None = None
    """For `verify`, if the inputs have to fit each other, so that random ones will not do."""
    advice_on_operators: str = ""
    """The framework's own way to do without an operator that is not supported."""
