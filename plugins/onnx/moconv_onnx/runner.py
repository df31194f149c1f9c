"""Runs a model in onnxruntime for `moconv verify`, without its optimizer."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnx
import onnxruntime


def run(
    model: Path, inputs: dict[str, Any], outputs: list[str], options: dict[str, Any]
) -> dict[str, Any]:
    proto = onnx.load(model, format="protobuf", load_external_data=False)
    _set_ends(proto.graph, inputs, outputs)
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 4
    key = "session.model_external_initializers_file_folder_path"
    settings.add_session_config_entry(key, str(model.parent))
    session = onnxruntime.InferenceSession(proto.SerializeToString(), settings)
    names = [port.name for port in session.get_outputs() if port.type.startswith("tensor")]
    results = session.run(names, inputs)
    return {name: results[at] for at, name in enumerate(names)}


def _set_ends(graph: onnx.GraphProto, inputs: dict[str, Any], outputs: list[str]) -> None:
    """Keeps only what lies between them. Sizes are left open, as the user may have changed them."""
    producers = {name: at for at, node in enumerate(graph.node) for name in node.output if name}
    stored = {tensor.name for tensor in graph.initializer}
    outputs = [name for name in outputs if name in producers or name in inputs or name in stored]
    pending, needed = list(outputs), set()
    while pending:
        name = pending.pop()
        if name in producers and name not in inputs and producers[name] not in needed:
            needed.add(producers[name])
            pending += _reads(graph.node[producers[name]])
    for at in reversed(range(len(graph.node))):
        node = graph.node[at]
        node.name = ""  # onnxruntime refuses names that repeat
        node.output[:] = [f"{name} (cut)" if name in inputs else name for name in node.output]
        if at not in needed:
            del graph.node[at]
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name in inputs:
            del graph.initializer[at]
    listed = [x for x in graph.input if x.name in stored and x.name not in inputs]
    fed = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim
        )
        for name, x in inputs.items()
    ]
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.extend([*fed, *listed])
    graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))


def _reads(node: onnx.NodeProto) -> list[str]:
    bodies = [attribute.g for attribute in node.attribute]
    inner = [name for body in bodies for other in body.node for name in _reads(other)]
    return [*node.input, *inner, *(port.name for body in bodies for port in body.output)]
