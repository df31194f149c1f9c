import numpy as np
import pytest

import moconv
from moconv import ops
from moconv.testing import normal, run
from tests.support import kaldi, mxnet
from tests.support.command import moconv_command
from tests.support.samples import SHAPE, write_onnx

REFERENCES = {"mxnet": mxnet.PYTHON, **{x: mxnet.ROOT / "build" / x for x in ("kaldi", "caffe")}}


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
