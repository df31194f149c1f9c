"""Folders as users have them, and those that must be refused."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load_file, save_file

import moconv
from moconv.testing import assert_close, read, run
from tests.support.command import moconv_command
from tests.support.hf_models import edit_config, loaded, logits, write_model
from tests.support.onnx_output import session_of
from tests.support.runtime import REGISTRY

TOKENS = [5, 17, 200, 3]
PROMPT = {
    "input_ids": np.array([TOKENS]),
    "attention_mask": np.ones((1, 4), np.int64),
    "position_ids": np.arange(4)[None],
    "beam_idx": np.zeros(1, np.int32),
}
UP = "model.layers.1.mlp.up_proj.weight"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("original"), "llama", tie_word_embeddings=True)


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "Tiny-0.1B")


def edit_tensors(folder, edit):
    tensors = {name: x.clone() for name, x in load_file(folder / "model.safetensors").items()}
    save_file(edit(tensors), folder / "model.safetensors")


def converted(source, output):
    files = moconv.convert(source, registry=REGISTRY).save(output)
    return {file.name: file.read_bytes() for file in files if file.stem == "openvino_model"}


def refusal(folder):
    result = moconv_command("convert", folder, "-o", folder.with_name("out"))
    assert result.status == 1 and not folder.with_name("out").exists(), result
    return result.err


def test_the_folder_that_is_written(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (out := tmp_path / "Tiny-0.1B-converted").mkdir()
    for name in ("openvino_tokenizer.xml", "chat_template.jinja", "notes.txt"):
        (out / name).write_text("of an earlier model")
    (folder / "tokenizer.json").write_text("{}")
    result = moconv_command("convert", folder)
    assert 'pip install ".[tokenizers]"' in result.out
    assert {path.name for path in out.iterdir()} == {
        "openvino_model.xml", "openvino_model.bin", "config.json", "generation_config.json",
        "tokenizer.json", "notes.txt",
    }  # fmt: skip
    assert (
        'variable_id="past_key_values.1.keypresent.1.key"'
        in (out / "openvino_model.xml").read_text()
    )
    assert "part of the source model" in moconv_command("convert", folder, "-o", folder).err


def linked_as_in_the_hubs_cache(folder):
    (blobs := folder.with_name("blobs")).mkdir()
    for at, path in enumerate(list(folder.iterdir())):
        path.symlink_to(os.path.relpath(shutil.move(path, blobs / f"{at:040x}"), folder))


def saved_on_windows(folder):
    text = json.dumps(json.loads((folder / "config.json").read_text()), indent=2)
    (folder / "config.json").write_text(text, "utf-8-sig", newline="\r\n")


def with_only_the_head(tensors):
    return {name.replace("model.embed_tokens", "lm_head"): x for name, x in tensors.items()}


@pytest.mark.parametrize(
    "change",
    [
        linked_as_in_the_hubs_cache,
        saved_on_windows,
        lambda folder: edit_tensors(folder, with_only_the_head),
        lambda folder: edit_tensors(folder, lambda x: x | {"model.rotary_emb.inv_freq": torch.ones(4)}),
        lambda folder: edit_tensors(folder, lambda x: {k.removeprefix("model."): v for k, v in x.items()}),
        lambda folder: edit_tensors(folder, lambda x: x | {"lm_head.weight": x["model.embed_tokens.weight"] * 1}),
    ],
)  # fmt: skip
def test_the_same_model_stored_otherwise(change, folder, tmp_path):
    want = converted(folder, tmp_path / "plain")["openvino_model.bin"]
    change(folder)
    for source in (folder, folder / "config.json", folder / "model.safetensors"):
        assert converted(source, tmp_path / "again")["openvino_model.bin"] == want


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mamba"}, "'mamba' is none of gemma2, gemma3_text, gpt2, granite, llama,"),
        ({"quantization_config": {"bits": 4}}, "quantized already"),
        ({"hidden_act": "xielu"}, "hidden_act = 'xielu', but moconv needs one of silu"),
        ({"rope_scaling": {"type": "su"}}, "rope_type = 'su'"),
        ({"rope_scaling": {"type": "linear", "factor": 2, "mrope_section": [1]}}, "mrope_section"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor = 0.5"),
        ({"is_causal": False}, "is_causal = False"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "predicts the next token"),
        ({"num_hidden_layers": 10**6}, "at most 1000"),
        ({"hidden_size": "128"}, "hidden_size = '128', but moconv needs a whole number"),
        ({"num_hidden_layers": 1}, "no use for the tensor 'model.layers.1."),
        ({"num_hidden_layers": 3}, "'model.layers.2.input_layernorm.weight' is missing"),
        ({"intermediate_size": 100}, "is [192, 128], not [100, 128]"),
        ({"tie_word_embeddings": False}, "'lm_head.weight' is missing"),
    ],
)
def test_a_config_that_is_refused(changes, message, folder):
    edit_config(folder, **changes)
    assert message in refusal(folder)


def sharded_as(name):
    def change(folder):
        (folder / "model.safetensors").rename(folder.with_name("elsewhere.safetensors"))
        (folder / "link.safetensors").symlink_to(folder.with_name("elsewhere.safetensors"))
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {UP: name}}))

    return change


def with_private_tokenizer(folder):
    folder.with_name("private").write_text("secret")
    (folder / "tokenizer.json").symlink_to(folder.with_name("private"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: (x / "model.safetensors").rename(x / "pytorch_model.bin"), "never unpickles"),
        (lambda x: os.truncate(x / "model.safetensors", 9000), "damaged, cut short"),
        (lambda x: (x / "model.safetensors").write_text("version https://git-lfs"), "Git LFS"),
        (lambda x: (x / "config.json").write_text("[" * 10**5), "nested too deeply"),
        (lambda x: edit_tensors(x, lambda y: y | {UP: y[UP].to(torch.int8)}), "of type 'I8'"),
        (sharded_as("../elsewhere.safetensors"), "outside the model's folder"),
        (sharded_as("link.safetensors"), "outside the model's folder"),
        (sharded_as("second.safetensors"), "'second.safetensors' is missing"),
        (with_private_tokenizer, "outside the model's folder"),
    ],
)
def test_files_that_are_refused(change, message, folder):
    change(folder)
    assert message in refusal(folder)


def test_seeded_mutations(tmp_path):
    sizes = {"vocab_size": 4, "hidden_size": 8, "intermediate_size": 2, "num_attention_heads": 2}
    folder = write_model(tmp_path / "model" / "tiny", "llama", num_hidden_layers=1, **sizes)
    command = [sys.executable, "-m", "tests.support.mutation", "180", "0", folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " converted" in done.stdout and " refused" in done.stdout


def test_inspect(folder):
    report = moconv.inspect(folder, registry=REGISTRY)
    assert report.facts == {"model type": ["llama"]} and report.operators["Attention"] == 2
    assert [port.name for port in report.inputs] == list(PROMPT)


def test_the_cache_as_ports(folder, tmp_path):
    model = moconv.convert(folder, registry=REGISTRY, remove_memory=True)
    past = {port.name: np.zeros((1, 2, 0, 32), np.float32) for port in model.inputs[4:]}
    assert list(past)[:2] == ["past_key_values.0.key", "past_key_values.0.value"]
    assert [port.name for port in model.outputs[:3]] == [
        "logits",
        "present.0.key",
        "present.0.value",
    ]
    (path,) = model.save(tmp_path / "net.onnx")
    onnx.checker.check_model(path, full_check=True)
    want = logits(loaded(folder), TOKENS)[None]
    for got in (run(read(model), PROMPT | past), session_of(path).run(None, PROMPT | past)):
        assert len(got) == 5 and got[1].shape == (1, 2, 4, 32)
        assert_close(got[0], want, tolerance=1e-3)


def test_the_manuals_family_of_a_third_party(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "hugging-face.md").read_text("utf-8")
    (plugin := tmp_path / "family.py").write_text(page.split("```python\n")[-1].split("```")[0])
    folder = write_model(tmp_path / "model", "seed_oss", head_dim=32)
    (got,) = run(read(moconv.convert(folder, plugin=plugin)), PROMPT)
    assert_close(got[0], logits(loaded(folder), TOKENS), tolerance=1e-3)
