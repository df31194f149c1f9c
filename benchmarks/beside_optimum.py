"""Converts language models beside optimum-cli: `python -m benchmarks.beside_optimum [MODEL]...`.

A model is a folder, or a name on the Hugging Face hub.
"""

import json
import sys
import tempfile
from functools import partial
from math import gcd
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import openvino
import openvino_genai
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.run import BIN, median_run, whole_process
from benchmarks.runtime import in_turns
from moconv.builtin.ir.runner import EXACT

NAMES = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
ROWS, LENGTH, PROMPT, NEW_TOKENS = 4, 512, 128, 64


def commands(source, kind, ours, theirs):
    """optimum gets a group size that fits, or it would leave layers in floats."""
    config = json.loads((source / "config.json").read_text())
    widths = [
        config[key] for key in ("hidden_size", "intermediate_size", "n_embd") if key in config
    ]
    stored = "fp32" if config.get("torch_dtype", "float32") == "float32" else "fp16"
    export = [BIN / "optimum-cli", "export", "openvino", "-m", source, theirs]
    export += ["--task", "text-generation-with-past", "--weight-format", kind or stored]
    export += ["--group-size", str(gcd(128, *widths))] if kind == "int4" else []
    compression = ["--compress-weights", kind] if kind else []
    return [BIN / "moconv", "convert", source, "-o", ours, *compression], export


def divergence(folder, tokens, wanted):
    """The mean KL from the float32 model's predictions."""
    compiled = openvino.Core().compile_model(folder / "openvino_model.xml", "CPU", EXACT)
    rest = {"attention_mask": np.ones((1, LENGTH), int), "position_ids": np.arange(LENGTH)[None]}
    total = 0
    for row, want in zip(tokens, wanted, strict=True):
        feed = {"input_ids": row[None], "beam_idx": np.zeros(1, np.int32), **rest}
        got = torch.from_numpy(compiled.create_infer_request().infer(feed)[0][0]).log_softmax(-1)
        total += float((want.exp() * (want - got)).sum(-1).mean())
    return max(total / ROWS, 0)


def tokens_a_second(folders, tokens):
    """With LLMPipeline's defaults. A repeated prompt would be cached, so each call has another."""
    starts = iter(range(tokens.size))

    def generate(pipeline, count):
        prompt = openvino.Tensor(np.roll(tokens.ravel(), next(starts))[None, :PROMPT].copy())
        pipeline.generate(prompt, max_new_tokens=count, ignore_eos=True, do_sample=False)

    pipelines = [openvino_genai.LLMPipeline(folder, "CPU") for folder in folders]
    calls = [partial(generate, x, count) for x in pipelines for count in (1, 1 + NEW_TOKENS)]
    times = in_turns(calls, 8)
    return [
        NEW_TOKENS / (whole - first) for first, whole in zip(times[::2], times[1::2], strict=True)
    ]


def rows(name, scratch):
    patterns = ["*.json", "*.jinja", "*.txt", "model*.safetensors"]
    source = Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=patterns))
    prose = "\n".join(topics[topic] for topic in sorted(topics))[:30_000]
    tokens = np.array(AutoTokenizer.from_pretrained(source)(prose).input_ids)[: ROWS * LENGTH]
    tokens, model = (
        tokens.reshape(ROWS, -1),
        AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32),
    )
    with torch.no_grad():
        wanted = model(torch.from_numpy(tokens)).logits.log_softmax(-1)
    for kind in (None, "int8", "int4"):
        folders = [scratch / f"{tool}-{kind}" for tool in ("moconv", "optimum")]
        convert, export = commands(source, kind, *folders)
        ours, theirs = median_run(convert), whole_process(export)
        sizes = [(folder / "openvino_model.bin").stat().st_size / 1e6 for folder in folders]
        errors = [divergence(folder, tokens, wanted) for folder in folders]
        speeds = tokens_a_second(folders, tokens)
        yield [
            f"{Path(name).name}, {kind or 'as stored'}",
            f"{ours[0]:.1f} / {theirs[0]:.0f} s, {theirs[0] / ours[0]:.0f}x",
            f"{ours[1]:.0f} / {theirs[1]:,.0f} MB",
            f"{sizes[0]:.0f} / {sizes[1]:.0f} MB",
            f"{errors[0]:.4f} / {errors[1]:.4f}",
            f"{speeds[0]:.0f} / {speeds[1]:.0f}, {speeds[0] / speeds[1]:.2f}x",
        ]


if __name__ == "__main__":
    print("| model | command | peak | size | KL | tokens a second |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            for row in rows(name, Path(folder)):
                print("|", " | ".join(row), "|", flush=True)
