"""Runs a model in transformers for `moconv verify`, in float32 and without its own code."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
import transformers


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    earlier: list[dict[str, Any]],
) -> dict[str, Any]:
    module = transformers.AutoModelForCausalLM.from_pretrained(
        model if model.is_dir() else model.parent,
        attn_implementation="eager",
        dtype=torch.float32,
        local_files_only=True,
        trust_remote_code=False,
    )
    cache = None
    for feed in (*earlier, inputs):
        tensors = {name: torch.from_numpy(x) for name, x in feed.items()}
        beams = tensors.pop("beam_idx").long()
        if cache is not None:
            cache.reorder_cache(beams)
        with torch.no_grad():
            result = module(**tensors, past_key_values=cache, use_cache=True)
        cache = result.past_key_values
    return {"logits": result.logits.numpy()}
