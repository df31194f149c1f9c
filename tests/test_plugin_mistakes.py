"""A plugin's mistake gets a message that names the plugin and says what to write."""

import numpy as np
import pytest

import moconv
from moconv.testing import check_conversion, normal
from tests.support.command import moconv_command
from tests.support.onnx_models import model_of, node

X = normal(2, 3)
HEAD = """
import numpy as np
from moconv import hookimpl, ops
from moconv.formats import *
from moconv.graph import multi_op, op
from moconv.plugin import *
extractor = Extractors()
"""
PASS = "@hookimpl\ndef replace_op(): return [{}]"
EXTRACTOR = """
extractor("Tanh", override=True)({})
@hookimpl
def extract(): return extractor
"""
OWN_OP = "Own = {}\n@hookimpl\ndef infer(): return [Own]" + EXTRACTOR.format("lambda x: Own(x)")


def on_tanh(keywords="", result="None"):
    return PASS.format(f"op_replacement('mine', ops.Tanh, {keywords})(lambda node: {result})")


MISTAKES = {
    on_tanh("runafter=['lowered']"): "unknown keyword 'runafter'. Did you mean 'run_after'",
    on_tanh("target='IR'"): "unknown target 'IR'. The output formats are 'ir', 'onnx'",
    on_tanh("run_before='lowered'"): "run_before='lowered'. Give a list",
    on_tanh("when=True"): "when=True. Give a function",
    on_tanh(result="np.zeros(2)"): "returns array([0., 0.]) for node",
    on_tanh(result="node"): "Return a Value for each output",
    on_tanh(result="ops.IsNaN(*node.inputs)"): "turns f32[2,3] of node",
    on_tanh(result="ops.Tanh(*node.inputs)"): "keeps rewriting its own results",
    on_tanh(result="op(name='Secret')(lambda x: x.shape)(*node.inputs)"): "`infer` hook declares",
    PASS.format("op_replacement('mine', 'Tanh')(print)"): "Give ops, such as ops.Add",
    PASS.format("op_replacement(ops.Tanh)(print)"): "needs a name first",
    PASS.format("graph_replacement('mine')(lambda graph: None)"): "returns None, not a Graph",
    PASS.format("print"): "which is no Replacement",
    "@hookimpl\ndef replace_op(): return graph_replacement('mine')(print)": "Return a list",
    "@hookimpl\ndef extract(): return [extractor]": "which is no Extractor",
    "@hookimpl\ndef extract(): extractor('Tanh', sinse=2)": "keyword argument 'sinse'",
    "@hookimpl\ndef frontends(): return Frontend('mine', print, print)": "Return a list",
    "@hookimpl\ndef frontends(): yield Frontend('onnx', print, print)": "both read onnx",
    "@hookimpl\ndef frontends(): yield Frontend('mine', lambda *_: Confidence.CERTAIN, str)": (
        "returns a str, not a SourceModel"
    ),
    "@hookimpl\ndef output_formats(): yield OutputFormat('a', ['.xml'], print)": "both write .xml",
    "@hookimpl(wrapper=True)\ndef extract(): return (yield)": "has wrapper=True",
    "@hookimpl(hookwrapper=True)\ndef frontends(): yield": "has hookwrapper=True",
    "@hookimpl(tryfirst=True)\ndef replace_op(): pass": "has tryfirst=True",
    EXTRACTOR.format("lambda x: np.zeros(2)"): "its extractor of Tanh returns array",
    EXTRACTOR.format("lambda x: None"): "its extractor of Tanh returns None",
    OWN_OP.format("op(name='Swish', opset=4)(lambda x: x.shape)"): 'as in opset="opset4"',
    OWN_OP.format("op(name='Swish', opest='opset4')(lambda x: x.shape)"): "Did you mean 'opset'",
    OWN_OP.format("op(name='Swish', opset='opset4')(lambda x: x)"): "not a shape",
    OWN_OP.format("multi_op(name='Two')(lambda x: x.shape)"): "not a (type, shape) for each",
}


@pytest.fixture
def files(tmp_path):
    """Writes a model of one node and a plugin, and returns their paths."""

    def write(text, operator="Tanh", **attributes):
        model, plugin = tmp_path / "net.onnx", tmp_path / "faulty.py"
        proto = model_of([node(operator, ["x"], ["y"], **attributes)], {"x": X})
        model.write_bytes(proto.SerializeToString())
        plugin.write_text(text)
        return model, plugin

    return write


@pytest.mark.parametrize(("text", "words"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_mistake_is_named(text, words, files, tmp_path):
    model, plugin = files(HEAD + text)
    result = moconv_command("convert", model, "--plugin", plugin, "-o", tmp_path / "out")
    assert result.status == 1 and f"{str(plugin)!r}" in result.err and words in result.err
    assert not (tmp_path / "out").exists()


def test_a_target_may_be_marked_as_optional(files):
    model, plugin = files(HEAD + on_tanh("target=IfPresent('tflite')", "-node.inputs[0]"))
    check_conversion(model, [X], [np.tanh(X)], plugin=plugin)


def test_a_file_may_hold_dataclasses_and_be_named_twice(files):
    text = """from __future__ import annotations
from dataclasses import dataclass
@dataclass
class Gain:
    factor: float
"""
    model, plugin = files(text + HEAD + EXTRACTOR.format("lambda x: x * Gain(2).factor"))
    spellings = [plugin, plugin.parent / ".." / plugin.parent.name / plugin.name]
    check_conversion(model, [X], [X * 2], plugin=spellings)


@pytest.mark.parametrize("annotation", ["list[int]", "list[int] | None", "list"])
def test_an_attribute_may_be_annotated_as_a_list(annotation, files):
    text = f"""
@extractor("vendor.Grow")
def grow(x, *, repeats: {annotation}):
    return ops.Tile(x, [1] + repeats)
@hookimpl
def extract(): return extractor
"""
    model, plugin = files(HEAD + text, "Grow", domain="vendor", repeats=[2])
    check_conversion(model, [X], [np.tile(X, 2)], plugin=plugin)
    model, plugin = files(HEAD + text, "Grow", domain="vendor", repeats="two")
    with pytest.raises(moconv.ConversionError, match="expected a list"):
        moconv.convert(model, plugin=plugin)
