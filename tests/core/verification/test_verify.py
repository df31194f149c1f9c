import numpy as np
import pytest

import moconv
from moconv import ops
from moconv.testing import normal, run
from tests.support import kaldi, mxnet
from tests.support.bfloat16 import HAS_BFLOAT16
from tests.support.command import moconv_command
from tests.support.onnx_models import parsed
from tests.support.samples import SHAPE, WRITERS, write_onnx

REFERENCES = {"mxnet": mxnet.PYTHON, **{x: mxnet.ROOT / "build" / x for x in ("kaldi", "caffe")}}

FORGETFUL = """
from moconv import hookimpl
from moconv.plugin import graph_replacement
@graph_replacement("forget")
def forget(graph):
    return graph.with_outputs([graph.outputs[0], *(y * 0 for y in graph.outputs[1:])])
@hookimpl
def replace_pattern(): return [forget]
"""


def verify(sample, kind, *arguments):
    if reference := REFERENCES.get(kind.partition("_")[0]):
        if not reference.exists() and not (kind.startswith("kaldi") and kaldi.program("nnet-copy")):
            pytest.skip("its runtime is not installed")
        arguments += ("--reference", reference) * reference.exists()
    return moconv_command("verify", sample.model, *sample.arguments, *arguments)


def test_a_fault_planted_in_an_extractor_is_located(sample, kind, monkeypatch):
    assert (result := verify(sample, kind)).status == 0, result
    assert "The result matches" in result.out
    monkeypatch.setattr(ops.Tanh, "name", "Atan")  # the op that each of their extractors calls
    monkeypatch.setattr(ops.Atan, "name", "Tanh")
    result = verify(sample, kind)
    name = {"kaldi_text": "component3", "torch": "tanh"}.get(kind, "squash")
    assert result.status == 1 and "DIFFERS" in result.out
    assert f"The first node that differs is {name!r}" in result.out


@pytest.mark.parametrize(
    "options",
    [
        {
            "layout": "x(nchw->nhwc),y(nc->cn)",
            "mean_values": [1, 2, 3],
            "scale": 99,
            "reverse_input_channels": True,
        },
        {"input": "b", "output": "c,y"},
        {"batch": 3, "compress_to_fp16": True},
    ],
)
def test_the_options_of_convert_apply_to_both_sides(options, tmp_path):
    result = moconv.verify(write_onnx(tmp_path).model, **options)
    assert result.matches and result.outputs[-1].name == "y"


def test_expected_outputs_need_no_framework(tmp_path):
    model, x = write_onnx(tmp_path).model, normal(*SHAPE)
    (y,) = run(moconv.convert(model).to_openvino(), [x])
    np.savez(tmp_path / "in.npz", x=x)
    for factor, status in ((1, 0), (1.01, 1)):
        np.savez(tmp_path / "out.npz", y=y * factor)
        files = "--inputs", tmp_path / "in.npz", "--expected", tmp_path / "out.npz"
        result = moconv_command("verify", model, *files, "--reference", tmp_path / "nowhere")
        assert result.status == status and "the expected outputs" in result.out


def test_a_missing_runtime_is_named(sample, kind, monkeypatch):
    if not kind.startswith(("mxnet", "kaldi", "caffe")):
        pytest.skip("its runtime is installed here")
    monkeypatch.setenv("PATH", "")
    result = moconv_command("verify", sample.model, *sample.arguments)
    assert result.status == 1 and "--reference" in result.err


def saved(text, tmp_path):
    (path := tmp_path / "net.onnx").write_bytes(parsed(text).SerializeToString())
    return path


@pytest.mark.skipif(not HAS_BFLOAT16, reason="this CPU's default is float32")
def test_a_fault_under_the_default_settings_alone_is_found(tmp_path):
    text = """g (float[N, 1, W] x) => (float[N, 1, ?] y) {
        w = Constant<value=float[1, 1, 1] {2}>() scales = Constant<value=float[3] {1, 1, 1.5}>()
        a = Conv(x, w) b = Resize(a, , scales) y = Conv(b, w) }"""
    path = saved(text, tmp_path)
    good = moconv.verify(path)
    assert good.matches and good.input_shapes == {"x": (2, 1, 331)}
    assert 0 < good.by_default[0].relative < 0.01
    result = moconv_command("verify", path, "--skip-pass", "ir.precise-positions")
    assert result.status == 1 and "Only the default settings differ" in result.out


def test_smaller_sizes_are_tried_where_the_source_needs_them(tmp_path):
    text = """g (float[N, W] x) => (float[N, ?, 8] y) {
        shape = Constant<value_ints=[0, -1, 8]>() y = Reshape(x, shape) }"""
    result = moconv.verify(saved(text, tmp_path))
    assert result.matches and result.input_shapes == {"x": (2, 384)}
    failed = moconv_command("verify", saved(text.replace("8", "7"), tmp_path))
    assert failed.status == 1 and "give sizes with --input" in failed.err
    assert len(failed.err) < 450 and ".cc:" not in failed.err


def test_a_model_that_amplifies_rounding_is_not_called_wrong(tmp_path):
    text = """g (float[4, 64] x) => (float[4, 64] y) { k = Constant<value_float=1e6>()
        a = Erf(x) b = Mul(a, k) y = Sin(b) }"""
    result = moconv_command("verify", path := saved(text, tmp_path))
    assert result.status == 3 and "Give real ones with --inputs" in result.out
    assert "DIFFERS" not in result.out
    assert moconv.verify(path, inputs={"x": normal(4, 64)}).differs


@pytest.mark.parametrize("suffix", [".xml", ".onnx"])
@pytest.mark.skipif("kaldi_binary" not in WRITERS, reason="Kaldi is not installed")
def test_a_stream_is_compared_after_several_calls(suffix, tmp_path):
    sample = WRITERS["kaldi_binary"](tmp_path)
    arguments = "--streaming", "--frame-subsampling-factor", 3, "-o", tmp_path / f"out{suffix}"
    result = verify(sample, "kaldi_binary", *arguments)
    assert result.status == 0 and "in the last of 3 calls" in result.out, result
    (plugin := tmp_path / "forgetful.py").write_text(FORGETFUL)
    assert "DIFFERS" in verify(sample, "kaldi_binary", *arguments, "--plugin", plugin).out
