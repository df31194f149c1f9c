"""Spells a graph in ONNX's operators, and names its tensors."""

from collections.abc import Sequence
from typing import Any

from moconv import ConversionError
from moconv.errors import within
from moconv.graph import Graph, Node, Tensor, UniqueNames, Value, types
from moconv.graph.dims import static
from moconv.lowerings.basics import cast
from moconv_onnx.files.schema import SCHEMA
from moconv_onnx.output.forms import FORMS
from moconv_onnx.output.initializers import Initializers
from moconv_onnx.output.messages import Fields, node_message, port_message
from moconv_onnx.output.native import OMITTED, Native, Nested, Refusal


def main_graph(graph: Graph, name: str, names: UniqueNames, initializers: Initializers) -> Any:
    inputs = {x.name: x for x in graph.inputs}
    outputs = dict(zip(graph.output_names, graph.outputs, strict=True))
    for shared in inputs.keys() & outputs.keys():
        if inputs[shared] is not outputs[shared]:
            raise ConversionError(
                f"an input and an output are both named {shared!r}, which ONNX does not allow",
                advice="Rename one in the source.",
            )
    scope = _Scope(names, initializers, {x: x.name for x in graph.inputs})
    scope.reserved = {value: name for name, value in outputs.items()}
    scope.add(graph)
    for output, value in outputs.items():
        if (source := scope.name(value)) != output:
            scope.copy(source, output)
    return SCHEMA.new(
        "Graph",
        name=name,
        node=scope.nodes,
        value_info=scope.hints,
        input=[port_message(*port) for port in inputs.items()],
        output=[port_message(*port) for port in outputs.items()],
    )


class _Scope:
    """The nodes of one ONNX graph. Asking for a value's name writes whatever computes it."""

    def __init__(
        self, names: UniqueNames, initializers: Initializers, given: dict[Value, str]
    ) -> None:
        self.nodes: list[Fields] = []
        self.hints: list[Fields] = []
        self.reserved: dict[Value, str] = {}
        self._names = names
        self._initializers = initializers
        self._named = given | {OMITTED: ""}
        self._equivalents: dict[Value, Value] = {}
        self._origin = ""

    def add(self, graph: Graph) -> None:
        """In order, so that no request reaches further back than the form of one node."""
        needed = _needed(graph)
        for node in graph.nodes:
            self._origin = node.origin or ""
            with within(node):
                for value in node.outputs:
                    if value in needed:
                        self.name(value)

    def name(self, value: Value) -> str:
        if value not in self._named:
            if tensor := _as_constant(value):
                self._named[value] = self._stored(value, tensor)
            elif value.producer and value.producer.op is Native:
                self._write(value.producer)
            else:
                self._named[value] = self.name(self._equivalent(value))
        return self._named[value]

    def copy(self, source: str, name: str) -> str:
        self.nodes.append(node_message("Identity", "", [source], [name], {}))
        return name

    def _stored(self, value: Value, tensor: Tensor) -> str:
        if tensor.type is types.u2:
            raise ConversionError(
                "ONNX has no 2-bit tensors at this opset", advice="Save the model as IR."
            )
        return self._initializers.name_of(value, tensor)

    def _equivalent(self, value: Value) -> Value:
        if value not in self._equivalents:
            assert value.producer is not None
            self._equivalents.update(_formed(value.producer))
        equivalent = self._equivalents[value]
        if equivalent.producer and equivalent not in self._named:
            equivalent.name = value.name or equivalent.name
            if value in self.reserved:
                self.reserved[equivalent] = self.reserved[value]
        return equivalent

    def _write(self, node: Node) -> None:
        inputs = [self.name(value) for value in node.inputs]
        attributes: dict[str, Any] = {
            key: self._body(value) if isinstance(value, Nested) else value
            for key, value in node.attributes.items()
        }
        operator = attributes.pop("operator")
        for value in node.outputs:
            wanted = value.name or f"{self._origin}/{operator}"
            self._named[value] = self.reserved.get(value) or self._names.new(wanted)
        outputs = [self._named[value] for value in node.outputs]
        self.nodes.append(node_message(operator, outputs[0], inputs, outputs, attributes))
        if operator == "Split" and not _as_constant(node.inputs[1]):  # ONNX would infer no ranks
            self.hints += map(port_message, outputs, node.outputs)

    def _body(self, body: Nested) -> Fields:
        own = {value: self._names.new(f"{self._origin}/input") for value in body.inputs}
        outer = {value: self.name(value) for value in body.captured}
        scope = _Scope(self._names, self._initializers, outer | own)
        scope._equivalents.update(body.bound)
        scope.add(body.graph)
        results = [  # each has to be a tensor of the body's own
            port_message(scope.copy(scope.name(y), self._names.new(f"{self._origin}/result")), y)
            for y in body.outputs
        ]
        inputs = [port_message(name, value) for value, name in own.items()]
        name = self._names.new(f"{self._origin}/body")
        return {
            "name": name,
            "node": scope.nodes,
            "value_info": scope.hints,
            "input": inputs,
            "output": results,
        }


def _formed(node: Node) -> dict[Value, Value]:
    if node.op is Refusal:
        raise ConversionError(f"{node.attributes['reason']} Save the model as IR.")
    if node.op not in FORMS:
        raise ConversionError(
            f"ONNX has no exact form of {node.op.name}",
            advice="Save the model as IR, or cut it before this node with --output.",
        )
    formed = FORMS[node.op](*node.inputs, **node.attributes)
    results: Sequence[Value] = [formed] if isinstance(formed, Value) else formed
    return {old: cast(new, old.type) for old, new in zip(node.outputs, results, strict=True)}


def _as_constant(value: Value) -> Tensor | None:
    """An ONNX model cannot be reshaped, so what follows from its declared sizes is constant."""
    if value.tensor or value.producer is None:
        return value.tensor
    if value.known is not None and not value.known.dtype.hasobject:
        return Tensor.of(value.known)
    shape = static(value.shape)
    return Tensor(value.type, shape, b"") if shape and 0 in shape else None


def _needed(graph: Graph) -> set[Value]:
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if any(value in needed and not _as_constant(value) for value in node.outputs):
            needed.update(node.inputs)
    return {value for value in needed if not _as_constant(value)}
