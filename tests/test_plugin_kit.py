"""What a third party relies on: the guide, plugin files, clashes, and broken neighbours."""

import importlib.util
import re
import subprocess
import sys
import venv
from pathlib import Path

import importlib_metadata
import numpy as np
import onnx
import pytest

import moconv
from moconv import ops, testing
from moconv.plugin import op_replacement
from tests.support.command import moconv_command
from tests.support.onnx_models import model_of, node
from tests.support.runtime import CORE
from tests.support.samples import write_onnx

ROOT = Path(__file__).parents[1]
X = testing.normal(2, 3)
TANH = """
from moconv import hookimpl
from moconv.plugin import Extractors
extractor = Extractors()
extractor("Tanh", override={})(lambda x: x * 0)
@hookimpl
def extract(): return extractor
"""


@pytest.fixture
def guide(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.S)
    (path := tmp_path / "my_ops.py").write_text("\n".join(blocks))
    return path


def test_the_guides_plugin_converts_a_model(guide, tmp_path):
    steps = ("Snake", "x", "a", {"alpha": 2.0}), ("Twice", "a", "b", {}), ("Twice", "b", "y", {})
    nodes = [node(name, [x], [y], domain="vendor", **given) for name, x, y, given in steps]
    onnx.save(model_of(nodes, {"x": X}), path := tmp_path / "net.onnx")
    wanted = np.tile(X + np.sin(2 * X) ** 2 / 2, (4, 1))
    model = testing.check_conversion(path, [X], [wanted], plugin=guide)
    assert testing.op_counts(model.graph)["Tile"] == 1
    assert moconv_command("convert", path, f"--plugin={guide}", "-o", tmp_path).status == 0
    assert "vendor.Snake" in moconv_command("ops", "onnx", "--plugin", guide).out


def test_the_guides_plugin_emits_an_op_that_moconv_lacks(guide, tmp_path):
    x = testing.normal(1, 6, 2, 2)
    nodes = [node("Shuffle", ["x"], ["y"], domain="vendor", groups=2)]
    onnx.save(model_of(nodes, {"x": x}), path := tmp_path / "net.onnx")
    testing.check_conversion(path, [x], [x[:, [0, 3, 1, 4, 2, 5]]], plugin=guide)


def test_the_guides_test_passes(guide):
    spec = importlib.util.spec_from_file_location("my_ops", guide)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.test_repeats_merge(moconv.Registry({"vendor": module}))


def test_the_schedule_is_drawn(guide):
    dot = moconv_command("passes", "onnx", "--dot", "--plugin", guide).out
    first, second = (re.search(rf'(\d+) \[label="vendor.{x}', dot)[1] for x in ("merge", "lower"))
    assert dot.startswith('digraph "onnx" {') and f"  {first} -> {second}\n" in dot


def test_a_pass_that_changes_the_numbers_is_caught():
    x = testing.tensor("x", 2, 3)
    faulty = op_replacement("faulty", ops.Abs)(lambda node: ops.ReLU(node.inputs[0]))
    with pytest.raises(AssertionError, match="Not equal"):
        testing.check_pass(faulty, testing.graph_of([x], ops.Abs(x)), [X])


def test_a_clash_names_both_unless_one_overrides(tmp_path):
    model, plugin = write_onnx(tmp_path).model, tmp_path / "mine.py"
    plugin.write_text(TANH.format(False))
    with pytest.raises(moconv.PluginError, match=r"mine\.py' and 'onnx' both extract Tanh"):
        moconv.convert(model, plugin=plugin)
    (plugin := tmp_path / "overriding.py").write_text(TANH.format(True))
    assert "Tanh" not in testing.op_counts(moconv.convert(model, plugin=plugin).graph)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import absent_module", "absent_module"),
        ("MOCONV_API = 9", "version 9"),
        ("def (", "invalid syntax"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_no_other(text, words, tmp_path, monkeypatch):
    model = write_onnx(tmp_path).model
    (tmp_path / "broken_plugin.py").write_text(text)
    result = moconv_command("convert", model, "--plugin", tmp_path / "broken_plugin.py")
    assert result.status == 1 and "broken_plugin.py" in result.err and words in result.err

    entry = importlib_metadata.EntryPoint("flaky", "broken_plugin", "moconv")
    installed = [*importlib_metadata.entry_points(group="moconv"), entry]
    monkeypatch.setattr(importlib_metadata, "entry_points", lambda group: installed)
    monkeypatch.syspath_prepend(tmp_path)
    result = moconv_command("convert", model, "-o", tmp_path)
    sys.modules.pop("broken_plugin", None)
    assert result.status == 0 and "'flaky'" in result.err and words in result.err


def test_the_example_frontend_installs_beside_the_core_alone(tmp_path):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True, cwd=tmp_path)

    example = ROOT / "examples" / "moconv-steps"
    pip("wheel", "--no-deps", ROOT, example)
    venv.create(tmp_path / "env")
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    pip("--python", tmp_path / "env", "install", "--no-compile", *tmp_path.glob("*.whl"))
    subprocess.run(
        [scripts / "moconv", "convert", example / "model.steps"], check=True, cwd=tmp_path
    )
    powers = np.exp((X * np.float32([2, -1, 0.5]) + 1).clip(0))
    (got,) = testing.run(CORE.read_model(tmp_path / "model.xml"), [X])
    testing.assert_close(got, powers / powers.sum(1, keepdims=True))
