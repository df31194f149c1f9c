"""Runs an IR for `moconv verify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import openvino

EXACT = {
    "INFERENCE_PRECISION_HINT": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    "KV_CACHE_PRECISION": "f32",
}
"""The settings that turn the runtime's shortcuts in precision off."""


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    earlier: list[dict[str, Any]],
    default_settings: bool,
) -> dict[str, Any]:
    compiled = openvino.Core().compile_model(model, "CPU", {} if default_settings else EXACT)
    request = compiled.create_infer_request()
    for feed in (*earlier, inputs):
        request.start_async(feed)  # on one core, `infer` would swallow an error
        request.wait()
    return {name: request.get_tensor(name).data.copy() for name in outputs}
