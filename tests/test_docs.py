"""The manual's lists and examples match the product."""

import re
import shutil
from pathlib import Path

import pytest

from moconv.pipeline import Passes
from moconv_kaldi.extractors import ALL as KALDI
from moconv_kaldi.files.nnet1 import TYPES
from moconv_mxnet.extractors import ALL as MXNET
from moconv_onnx.extractors import ALL
from moconv_tf.extractors import ALL as TENSORFLOW
from tests.support.runtime import CORE, REGISTRY

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text("utf-8")


SPELT_ONE_WAY = [e for e in MXNET if e.function.__name__ not in ("binary", "with_scalar")]


@pytest.mark.parametrize(
    ("name", "extractors"), [("onnx", ALL), ("tensorflow", TENSORFLOW), ("mxnet", SPELT_ONE_WAY)]
)
def test_the_operator_table_is_complete(name, extractors):
    table = page(f"docs/{name}.md").split("## Operators")[1].split("## ")[0]
    cells = re.findall(r"^\| [a-z]+ \| (.*) \|$", table, re.MULTILINE)
    assert set(", ".join(cells).replace("`", "").split(", ")) == {
        extractor.operator for extractor in extractors
    } - {
        "Refused",
        "DetectionOutput",
    }


def test_the_component_tables_name_what_is_read():
    table = page("docs/kaldi.md").split("## Components")[1].split("## ")[0]
    cells = re.findall(r"^\| nnet[^|]* \| (.*) \|$", table, re.MULTILINE)
    listed = set(", ".join(cells).split(", "))
    extracted = {
        e.operator
        for e in KALDI
        if e.operator.endswith("Component") or "ComponentPre" in e.operator
    }
    assert listed == {
        name.replace("Component", "") for name in {*extracted, *TYPES.values(), "Distribute"}
    }


def test_every_pass_for_the_runtime_is_explained():
    names = {entry.name for entry in Passes(REGISTRY, "").schedule if entry.name.startswith("ir.")}
    assert set(re.findall(r"`(ir\.[\w-]+)`", page("docs/openvino.md"))) == names


@pytest.mark.parametrize("name", ["README.md", "docs/usage.md"])
def test_the_python_example_runs(name, tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "tiny_cnn.onnx", tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)
    exec(example, {})
    assert CORE.read_model("ir/model.xml").output().partial_shape[1] == 10
