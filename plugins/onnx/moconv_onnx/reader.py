"""Reads an ONNX file into source records."""

from pathlib import Path
from typing import Any

from moconv import ConversionError
from moconv.graph import Dim, Range, SourceFile, Tensor, constant, types
from moconv.source import Port, SourceGraph, SourceModel, SourceNode
from moconv_onnx.schema import SCHEMA
from moconv_onnx.tensors import ELEMENT_TYPES, TensorReader

NEWEST_OPSET = 29

_FLOAT, _INT, _STRING, _TENSOR, _GRAPH, _FLOATS, _INTS, _STRINGS = range(1, 9)
_MEMORY_HINT = "consumed_inputs"  # before opset 6; it never changed a result
_CONSTANT_TYPES = {
    "value_float": types.f32, "value_floats": types.f32,
    "value_int": types.i64, "value_ints": types.i64,
}  # fmt: skip


def read(path: Path) -> SourceModel:
    file = SourceFile(path)
    model = SCHEMA.read(file, "Model")
    opsets = {_domain(opset.domain): opset.version for opset in model.opset_import}
    if not model.HasField("graph") or not opsets:
        raise ConversionError(
            "the file holds no graph, or does not say which opset it uses. "
            "It may be cut short: download or export it again."
        )
    if opsets.get("", 0) > NEWEST_OPSET:
        raise ConversionError(
            f"it uses opset {opsets['']}, whose operators may mean something new. "
            f"Export it at opset {NEWEST_OPSET} or lower."
        )
    tensors = TensorReader(file)
    graph = _GraphReader(opsets, tensors).graph(model.graph)

    def declared(name: str) -> Port | None:
        infos = (*model.graph.value_info, *model.graph.output)
        return next((port for port in map(_port, infos) if port.name == name and port.type), None)

    return SourceModel(graph, tensors.files, declared)


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _port(info: Any) -> Port:
    tensor = info.type.tensor_type
    shape = tuple(map(_dimension, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Port(info.name, ELEMENT_TYPES.get(tensor.elem_type), shape)


def _dimension(dim: Any) -> Dim:
    size: int = dim.dim_value[-1] if dim.dim_value else -1
    return size if size >= 0 else Range(name=dim.dim_param)


def _unreadable(name: str, kind: str) -> SourceNode:
    """An unreadable constant is an unsupported operator, which matters only if it is used."""
    return SourceNode(name, f"Constant ({kind})", (), [name], {})


class _GraphReader:
    def __init__(self, opsets: dict[str, int], tensors: TensorReader) -> None:
        self._opsets = opsets
        self._tensors = tensors

    def graph(self, proto: Any) -> SourceGraph:
        nodes = [_unreadable(sparse.values.name, "sparse") for sparse in proto.sparse_initializer]
        stored = [(tensor.name, tensor) for tensor in proto.initializer]
        initialized = {node.name for node in nodes} | {name for name, _ in stored}
        constants: dict[str, Tensor] = {}
        for node in proto.node:
            if node.op_type != "Constant" or _domain(node.domain) or len(node.output) != 1:
                nodes.append(self._node(node))
            elif (attributes := node.attribute) and attributes[0].name == "value":
                stored.append((node.output[0], attributes[0].t))
            elif tensor := self._listed_constant(node):
                constants[node.output[0]] = tensor
            else:
                nodes.append(_unreadable(node.output[0], "sparse or text"))
        for name, data in stored:
            if data.data_type in ELEMENT_TYPES:
                constants[name] = self._tensors.read(data, name)
            else:
                nodes.append(_unreadable(name, f"of data type {data.data_type}"))
        inputs = [_port(info) for info in proto.input if info.name not in initialized]
        return SourceGraph(nodes, inputs, [info.name for info in proto.output], constants)

    def _listed_constant(self, node: Any) -> Tensor | None:
        for attribute in node.attribute:
            is_numeric = attribute.type in (_FLOAT, _INT, _FLOATS, _INTS)
            if is_numeric and attribute.name in _CONSTANT_TYPES:
                return constant(self._attribute(attribute), _CONSTANT_TYPES[attribute.name]).tensor
        return None

    def _node(self, proto: Any) -> SourceNode:
        domain = _domain(proto.domain)
        attributes = {item.name: self._attribute(item) for item in proto.attribute}
        attributes.pop(_MEMORY_HINT, None)
        operator = f"{domain}.{proto.op_type}" if domain else proto.op_type
        version = self._opsets.get(domain, 0)
        return SourceNode(
            proto.name, operator, proto.input[:], proto.output[:], attributes, version
        )

    def _attribute(self, proto: Any) -> Any:
        """Its value. No extractor accepts the Ellipsis that stands for a kind we do not read."""
        kind = proto.type
        if kind == _INT:
            return proto.i
        if kind == _INTS:
            return tuple(proto.ints)
        if kind == _FLOAT:
            return proto.f
        if kind == _FLOATS:
            return tuple(proto.floats)
        if kind == _STRING:
            return proto.s.decode(errors="replace")
        if kind == _STRINGS:
            return tuple(text.decode(errors="replace") for text in proto.strings)
        if kind == _TENSOR and proto.t.data_type in ELEMENT_TYPES:
            return self._tensors.read(proto.t, proto.name)
        return self.graph(proto.g) if kind == _GRAPH else ...
