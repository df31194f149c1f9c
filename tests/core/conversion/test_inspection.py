import json

import onnx
import pytest

import moconv
from moconv.graph import Tensor
from tests.support.command import moconv_command
from tests.support.onnx_models import parsed
from tests.support.samples import write_onnx_external, write_tf_saved_model


def report(model):
    result = moconv_command("inspect", model, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_every_frontend_is_inspected_without_its_weights(sample, kind, monkeypatch):
    def read(tensor, original=Tensor.read):
        assert tensor.nbytes < 100
        return original(tensor)

    monkeypatch.setattr(Tensor, "read", read)
    found = report(sample.model)
    assert kind.startswith(found["format"]) and len(found["inputs"]) == len(found["outputs"]) == 1
    assert 200 < found["weight_bytes"] < 4000 and sum(found["operators"].values()) >= 3
    assert found["unsupported"] == found["cuts"] == found["problems"] == []
    assert moconv_command("inspect", sample.model).out.split()[:2] == ["format", found["format"]]


def test_each_suggested_cut_converts(tmp_path):
    text = """g (float[2] x) => (float[2] y) {
        a = Neg(x)  b = Abs(a)  [odd] c = local.Odd(b)  d = Add(c, a)  e = Elu<speed = 1>(d)
        f = Exp(e)  y = Add(f, a)
    }"""
    onnx.save(parsed(text), model := tmp_path / "net.onnx")
    found = report(model)
    assert [(x["operator"], x["nodes"]) for x in found["unsupported"]] == [
        ("local.Odd", ["odd"]),
        ("Elu", ["e"]),
    ]
    assert "'speed'" in found["unsupported"][1]["reason"]
    assert [x["arguments"] for x in found["cuts"]] == [["--output", "b,a"], ["--input", "e,a"]]
    assert "--output b,a" in moconv_command("inspect", model).out
    assert len(moconv.convert(model, output="b,a").outputs) == 2
    assert len(moconv.convert(model, input="e[2],a").inputs) == 2


def test_a_model_without_its_weights(tmp_path):
    sample = write_onnx_external(tmp_path)
    sample.companion.unlink()
    found = report(sample.model)
    assert found["operators"]["Conv"] == 1 and "net.data" in found["problems"][0]
    with pytest.raises(moconv.ConversionError, match=r"net\.data"):
        moconv.convert(sample.model)


def test_signatures(tmp_path):
    found = report(write_tf_saved_model(tmp_path).model)
    assert found["facts"]["signatures"] == ["other", "serving_default"]
    assert found["outputs"] == [{"name": "y", "type": "f32", "shape": [1, 7]}]
