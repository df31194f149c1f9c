"""Looks up an operator's definition as a function in the `onnx` package."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx

from moconv import ConversionError
from moconv.graph import SourceFile, Value
from moconv.source import SourceGraph, SourceNode
from moconv_onnx.files.schema import SCHEMA
from moconv_onnx.files.tensors import TYPE_CODES, TensorReader
from moconv_onnx.functions import LocalFunctions
from moconv_onnx.records import GraphReader

_OBJECTIONS = (
    onnx.checker.ValidationError,
    onnx.shape_inference.InferenceError,
    RuntimeError,
    TypeError,
    ValueError,
)


def definition(node: SourceNode, inputs: Sequence[Value | None]) -> SourceGraph:
    if node.version > onnx.defs.onnx_opset_version():
        raise ConversionError(
            f"onnx {onnx.__version__} does not know opset {node.version}",
            advice="Run: pip install --upgrade onnx.",
        )
    schema = onnx.defs.get_schema(node.operator, node.version)
    call = node._replace(inputs=[f"input {at}" * (x is not None) for at, x in enumerate(inputs)])
    try:
        function = SCHEMA.parse(_function(schema, call, inputs), "Function")
    except _OBJECTIONS as error:
        raise ConversionError(f"ONNX's definition does not accept it: {error}") from error
    if not function.node:
        raise ConversionError("ONNX's definition does not accept its inputs or attributes")
    reader = GraphReader({}, TensorReader(SourceFile(Path(onnx.__file__))), LocalFunctions())
    defaults = [x.default_value for x in schema.attributes.values() if x.default_value.type]
    attributes = reader.attributes(
        SCHEMA.parse(x.SerializeToString(), "Attribute") for x in defaults
    )
    outputs = [name or f"output {at}" for at, name in enumerate(node.outputs)]
    return reader.function(
        function, call._replace(outputs=outputs, attributes=attributes | dict(node.attributes))
    )


def _function(schema: Any, node: SourceNode, inputs: Sequence[Value | None]) -> bytes:
    proto = onnx.helper.make_node(node.operator, node.inputs, node.outputs, **node.attributes)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": node.version}
    onnx.checker.check_node(proto, context)
    if not schema.has_context_dependent_function:
        return bytes(schema.get_function_with_opset_version(node.version))
    types = [_type(x).SerializeToString() for x in inputs]
    return bytes(
        schema.get_context_dependent_function_with_opset_version(
            max(v for v in schema.context_dependent_function_opset_versions if v <= node.version),
            proto.SerializeToString(),
            types,
        )
    )


def _type(x: Value | None) -> onnx.TypeProto:
    """Without sizes, so that the definition holds for the model at any."""
    if x is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(TYPE_CODES[x.type], [None] * x.rank)
