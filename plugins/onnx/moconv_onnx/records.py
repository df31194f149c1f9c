"""Turns ONNX's graphs into source records, with the calls of functions inlined."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from moconv import ConversionError
from moconv.graph import Dim, Range, Tensor, constant, types
from moconv.source import Port, SourceGraph, SourceNode
from moconv_onnx.files import schema
from moconv_onnx.files.tensors import ELEMENT_TYPES, TensorReader
from moconv_onnx.functions import LocalFunctions

NEWEST_OPSET = 29

_MEMORY_HINT = "consumed_inputs"  # before opset 6; it never changed a result
_CONSTANT_TYPES = {
    "value_float": types.f32, "value_floats": types.f32,
    "value_int": types.i64, "value_ints": types.i64,
}  # fmt: skip


def opsets_of(proto: Any) -> dict[str, int]:
    opsets = {_domain(opset.domain): opset.version for opset in proto.opset_import}
    if opsets.get("", 0) > NEWEST_OPSET:
        raise ConversionError(
            f"it uses opset {opsets['']}, whose operators may mean something new",
            advice=f"Export it at opset {NEWEST_OPSET} or lower.",
        )
    return opsets


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def port(info: Any) -> Port:
    tensor = info.type.tensor_type
    shape = tuple(map(_dimension, tensor.shape.dim)) if tensor.HasField("shape") else None
    type = ELEMENT_TYPES.get(tensor.elem_type)
    return Port(info.name, type if type and type.bits >= 8 else None, shape)


def _dimension(dim: Any) -> Dim:
    size: int = dim.dim_value if dim.HasField("dim_value") else -1
    return size if size >= 0 else Range(name=dim.dim_param)


class GraphReader(NamedTuple):
    opsets: Mapping[str, int]
    tensors: TensorReader
    functions: LocalFunctions
    arguments: Mapping[str, Any] = MappingProxyType({})
    """Inside a function, the attributes that it was called with."""
    rename: Callable[[str], str] = str
    """Inside a function, what its tensors are called in the graph that it joins."""

    def graph(self, proto: Any) -> SourceGraph:
        nodes: list[SourceNode] = []
        constants: dict[str, Tensor] = {}
        stored: list[tuple[str, dict[str, Any]]]
        stored = [(x.name, {"value": self.tensors.read(x, x.name)}) for x in proto.initializer]
        stored += [
            (x.values.name, {"sparse_value": self.tensors.sparse(x)})
            for x in proto.sparse_initializer
        ]
        for name, attributes in stored:
            name = self.rename(name)
            _add(SourceNode(name, "Constant", (), [name], attributes), nodes, constants)
        self._read_nodes(proto, nodes, constants)
        initialized = {name for name, _ in stored}
        ports = [port(info) for info in proto.input if info.name not in initialized]
        inputs = [end._replace(name=self.rename(end.name)) for end in ports]
        return SourceGraph(nodes, inputs, [self.rename(x.name) for x in proto.output], constants)

    def function(self, proto: Any, call: SourceNode) -> SourceGraph:
        """What the call stands for. Its inner tensors are named after its first output."""
        prefix = f"{next(filter(None, call.outputs), '')}::{proto.name}::"
        given = [*call.inputs, *[""] * len(proto.input)]
        results = [
            (inner, outer)
            for inner, outer in zip(proto.output, call.outputs, strict=False)
            if outer
        ]
        names = {"": "", **dict(results), **dict(zip(proto.input, given, strict=False))}
        inside = self._replace(opsets={**self.opsets, **opsets_of(proto)})
        inside = inside._replace(
            arguments=inside.attributes(proto.attribute_proto) | dict(call.attributes),
            rename=lambda name: names.get(name, prefix + name),
        )
        nodes = [
            SourceNode("", "Identity", [names[inner]], [outer], {})
            for inner, outer in results
            if names[inner] != outer
        ]
        constants: dict[str, Tensor] = {}
        inside._read_nodes(proto, nodes, constants)
        return SourceGraph(nodes, list(map(Port, call.inputs)), call.outputs, constants)

    def _read_nodes(
        self, proto: Any, nodes: list[SourceNode], constants: dict[str, Tensor]
    ) -> None:
        for item in proto.node:
            node = self._node(item)
            if function := self.functions.called_by(item):
                inlined = self.function(function, node)
                nodes += inlined.nodes
                constants.update(inlined.constants)
            else:
                _add(node, nodes, constants)

    def _node(self, proto: Any) -> SourceNode:
        domain = _domain(proto.domain)
        inputs, outputs = proto.input[:], proto.output[:]
        if self.rename is not str:
            inputs, outputs = list(map(self.rename, inputs)), list(map(self.rename, outputs))
        return SourceNode(
            proto.name,
            f"{domain}.{proto.op_type}" if domain else proto.op_type,
            inputs,
            outputs,
            self.attributes(proto.attribute),
            self.opsets.get(domain, 0),
        )

    def attributes(self, protos: Any) -> dict[str, Any]:
        attributes = {}
        for proto in protos:
            if not proto.ref_attr_name:
                attributes[proto.name] = self._attribute(proto)
            elif proto.ref_attr_name in self.arguments:
                attributes[proto.name] = self.arguments[proto.ref_attr_name]
        attributes.pop(_MEMORY_HINT, None)
        return attributes

    def _attribute(self, proto: Any) -> Any:
        """Its value. No extractor accepts the Ellipsis that stands for a kind we do not read."""
        kind = proto.type
        if kind == schema.INT:
            return proto.i
        if kind == schema.INTS:
            return tuple(proto.ints)
        if kind == schema.FLOAT:
            return proto.f
        if kind == schema.FLOATS:
            return tuple(proto.floats)
        if kind == schema.STRING:
            return proto.s.decode(errors="replace")
        if kind == schema.STRINGS:
            return tuple(text.decode(errors="replace") for text in proto.strings)
        if kind == schema.TENSOR:
            return self.tensors.read(proto.t, proto.t.name or proto.name)
        if kind == schema.SPARSE_TENSOR:
            return self.tensors.sparse(proto.sparse_tensor)
        return self.graph(proto.g) if kind == schema.GRAPH else ...


def _add(node: SourceNode, nodes: list[SourceNode], constants: dict[str, Tensor]) -> None:
    """A plain Constant joins the constants. Any other matters only if the outputs need it."""
    if node.operator == "Constant" and len(node.outputs) == len(node.attributes) == 1:
        ((key, value),) = node.attributes.items()
        numbers = value if isinstance(value, tuple) else (value,)
        if key in _CONSTANT_TYPES and all(isinstance(x, int | float) for x in numbers):
            value = constant(value, _CONSTANT_TYPES[key]).tensor
        if isinstance(value, Tensor):
            constants[node.outputs[0]] = value
            return
    nodes.append(node)
