"""Runs an IR for `moconv verify`, without the runtime's shortcuts in precision."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import openvino

EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


def run(
    model: Path, inputs: dict[str, Any], outputs: list[str], options: dict[str, Any]
) -> dict[str, Any]:
    results = openvino.Core().compile_model(model, "CPU", EXACT)(inputs)
    return {name: results[name] for name in outputs}
