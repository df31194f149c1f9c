"""The manual's lists and examples match the product."""

import re
import shutil
from pathlib import Path

import pytest

from docs.update_tables import updated
from moconv.conversion.passes import Passes
from tests.support.runtime import CORE, REGISTRY

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text("utf-8")


@pytest.mark.parametrize(
    "name", ["onnx", "tensorflow", "mxnet", "kaldi", "pytorch", "caffe", "hugging-face"]
)
def test_the_operator_table_is_what_the_command_prints(name):
    text = page(f"docs/{name}.md")
    assert updated(text) == text, "run: make docs"
    assert (
        "`, `"
        in updated(f"{text.split('| Family | Operators |')[0]}| outdated |\n").split("-->")[1]
    )


@pytest.mark.ties
def test_the_table_of_passes_for_the_runtime_is_current():
    text = page("docs/openvino.md")
    assert updated(text) == text, "run: make docs"
    names = {entry.name for entry in Passes(REGISTRY, "").schedule if entry.name.startswith("ir.")}
    assert set(re.findall(r"`(ir\.[\w-]+)`", text)) == names


@pytest.mark.parametrize("name", ["README.md", "docs/usage.md"])
def test_the_python_example_runs(name, tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "tiny_cnn.onnx", tmp_path / "model.onnx")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)
    exec(example, {})
    (xml,) = tmp_path.glob("ir/*.xml")
    assert CORE.read_model(xml).output().partial_shape[1] == 10
