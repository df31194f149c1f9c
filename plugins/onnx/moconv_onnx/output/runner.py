"""Runs a model that moconv has written in onnxruntime, for `moconv verify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    earlier: list[dict[str, Any]],
    default_settings: bool,
) -> dict[str, Any]:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    if not default_settings:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, settings)
    proto = onnx.load(model, format="protobuf", load_external_data=False)
    nexts, firsts = _section(proto, "state"), _section(proto, "first_state")
    opening = earlier[0] if earlier else inputs
    sizes = {
        dim.dim_param: opening[port.name].shape[axis]
        for port in proto.graph.input
        for axis, dim in enumerate(port.type.tensor_type.shape.dim)
        if dim.dim_param and port.name in opening
    }
    state = {port.name: _zeros(port, sizes) for port in proto.graph.input if port.name in nexts}

    def computed(names: dict[str, str], feed: dict[str, Any]) -> dict[str, Any]:
        results = session.run(list(names.values()), {**feed, **state}) if names else []
        return {key: results[at] for at, key in enumerate(names)}

    state.update(computed(firsts, opening))
    for feed in earlier:
        state.update(computed(nexts, feed))
    return computed({name: name for name in outputs}, inputs)


def _section(proto: onnx.ModelProto, title: str) -> dict[str, str]:
    entries = ((entry.key.partition("."), entry.value) for entry in proto.metadata_props)
    return {name: value for (section, _, name), value in entries if section == title}


def _zeros(port: onnx.ValueInfoProto, sizes: dict[str, int]) -> Any:
    """An open size is 0, unless an input has one of that name."""
    tensor = port.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return np.zeros([sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim], dtype)
