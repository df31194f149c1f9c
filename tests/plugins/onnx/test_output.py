"""Models written as ONNX, run in onnxruntime."""

import shutil
from collections import Counter

import numpy as np
import onnx
import pytest

import moconv
from moconv import ops
from moconv.graph import Range, constant
from moconv.lowerings.loops import scan
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Sampling
from moconv.testing import assert_close, model_of, normal, read, run, tensor
from moconv_onnx.output import writer
from moconv_onnx.output.forms import FORMS
from tests.support import onnx_models
from tests.support.command import moconv_command
from tests.support.onnx_output import in_onnxruntime, session_of
from tests.support.samples import CAFFE_FIXTURES

X, FIRST, SECOND = normal(2, 40), normal(40, 40), normal(40, 40, seed=1)


def two_layers(second=SECOND):
    x = tensor("x", Range(name="batch"), 40)
    return model_of([x], x @ constant(FIRST) @ constant(second) @ constant(FIRST.copy()))


def operators(path):
    return Counter(node.op_type for node in onnx.load(path).graph.node)


def test_every_frontends_model_gives_what_its_ir_gives(sample, kind, tmp_path):
    for name in ("a.xml", "a.ONNX"):
        done = moconv_command("convert", sample.model, *sample.arguments, "-o", tmp_path / name)
        assert done.status == 0, done.err
    session = session_of(tmp_path / "a.ONNX")
    feed = {
        port.name: normal(*(dim if isinstance(dim, int) else 9 for dim in port.shape))
        for port in session.get_inputs()
    }
    for got, want in zip(session.run(None, feed), run(tmp_path / "a.xml", feed), strict=True):
        assert_close(got, want)


def test_ports_and_operators_are_standard_and_equal_weights_are_stored_once(tmp_path):
    (path,) = two_layers().save(tmp_path / "m.onnx")
    proto, session = onnx.load(path), session_of(path)
    assert [(x.domain, x.version) for x in proto.opset_import] == [("", 21)]
    ports = [(x.name, x.type, x.shape) for x in (*session.get_inputs(), *session.get_outputs())]
    assert ports == [(name, "tensor(float)", ["batch", 40]) for name in ("x", "y0")]
    assert len(proto.graph.initializer) == 2 and list(tmp_path.iterdir()) == [path]


def test_every_standard_op_but_one_has_a_form():
    assert set(FORMS) == set(ops.STANDARD) - {ops.DetectionOutput}


def test_outputs_that_are_inputs_constants_or_each_other(tmp_path):
    x = tensor("x", 2, 40)
    model = model_of([x], [x, constant(X), y := -x, y])
    for got, want in zip(in_onnxruntime(model, tmp_path)({"x": X}), [X, X, -X, -X], strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("limit", [writer.LARGEST_FILE, 10_000])
@pytest.mark.parametrize("compress", [False, True])
def test_weights_go_to_a_second_file_only_past_the_limit(limit, compress, monkeypatch, tmp_path):
    monkeypatch.setattr(writer, "LARGEST_FILE", limit)
    huge = SECOND * 1e6
    paths = two_layers(huge).save(tmp_path / "m.onnx", compress_to_fp16=compress)
    assert [path.name for path in paths] == ["m.onnx", "m.onnx.data"][: 1 + (limit == 10_000)]
    assert sorted(tmp_path.iterdir()) == paths
    stored = [onnx.numpy_helper.to_array(x).dtype for x in onnx.load(paths[0]).graph.initializer]
    first = FIRST.astype("f2" if compress else "f4")
    assert stored == [first.dtype, "f4"]
    assert_close(session_of(paths[0]).run(None, {"x": X})[0], X @ first @ huge @ first)


def test_a_loop_over_rows(tmp_path):
    x = tensor("x", None, 40)

    def step(carried, rows, kept):
        return [total := carried[0] + rows[0] * kept[0]], [total]

    (last,), (totals,) = scan(step, [constant(X[0])], [x], [ops.ReduceMax(x, [0])])
    got = in_onnxruntime(model_of([x], [last, totals]), tmp_path)({"x": FIRST})
    want = X[0] + np.cumsum(FIRST * FIRST.max(0), 0)
    assert_close(got[0], want[-1])
    assert_close(got[1], want)


def test_quantized_models_stay_quantized_and_nothing_is_added_for_openvino(tmp_path):
    nodes = [
        onnx_models.node("QuantizeLinear", ["x", "step", "zero"], ["q"]),
        onnx_models.node("DequantizeLinear", ["q", "step", "zero"], ["a"]),
        onnx_models.node("DequantizeLinear", ["w", "steps"], ["b"], axis=1),
        onnx_models.node("MatMul", ["a", "b"], ["c"]),
        onnx_models.node("Div", ["c", "step"], ["d"]),
        onnx_models.node("Floor", ["d"], ["y"]),
    ]
    constants = {
        "step": np.float32(0.03), "zero": np.uint8(128),
        "w": (FIRST * 20).astype("i1"), "steps": abs(X[0]),
    }  # fmt: skip
    onnx.save(onnx_models.model_of(nodes, {"x": X}, constants=constants), tmp_path / "source.onnx")
    (path,) = moconv.convert(tmp_path / "source.onnx").save(tmp_path / "m.onnx")
    assert operators(path) == operators(tmp_path / "source.onnx")
    assert path.stat().st_size < 2 * FIRST.size


def test_fake_quantization_becomes_real(tmp_path):
    x = tensor("x", 2, 40)
    weights = ops.FakeQuantize(constant(FIRST), *[-2.54, 2.54] * 2, levels=255)
    model = model_of([x], [ops.FakeQuantize(x, *[-1.28, 1.27] * 2, levels=256), weights])
    got = in_onnxruntime(model, tmp_path)({"x": X})
    assert operators(tmp_path / "written.onnx")["DequantizeLinear"] == 2
    for ours, want in zip(got, run(read(model), [X]), strict=True):
        assert_close(ours, want)


def test_a_scale_whose_product_is_whole_only_in_float32(tmp_path):
    x, image = tensor("x", None, 1, 10, 10), normal(2, 1, 10, 10)
    model = model_of([x], resize(x, [2, 3], Sampling("linear"), scales=constant([0.7, 0.9])))
    (got,) = in_onnxruntime(model, tmp_path)({"x": image})
    assert got.shape == (2, 1, 7, 9)
    assert_close(got, run(read(model), [image])[0])


def test_an_op_without_a_form_is_refused_by_name(tmp_path):
    source = shutil.copy(CAFFE_FIXTURES / "ssd.prototxt", tmp_path)
    done = moconv_command("convert", source, "-o", tmp_path / "out" / "m.onnx")
    assert done.status == 1 and not (tmp_path / "out").exists()
    assert "node 'found' (DetectionOutput): ONNX has no exact form" in done.err


def test_the_source_is_not_overwritten(tmp_path):
    (path,) = two_layers().save(tmp_path / "m.onnx")
    with pytest.raises(moconv.OutputError, match="part of the source model"):
        moconv.convert(path).save(path)


def test_preprocessing_and_verify(tmp_path):
    x = tensor("x", 1, 3, 4, 5)
    (source,) = model_of([x], ops.Tanh(x / 50)).save(tmp_path / "source.onnx")
    flags = ["--mean-values", "[1,2,3]", "--reverse-input-channels", "--layout", "nchw->nhwc"]
    done = moconv_command("verify", source, *flags, "-o", tmp_path / "m.onnx")
    assert done.status == 0, done.out + done.err
    image = normal(1, 4, 5, 3)
    want = np.tanh((image[..., ::-1] - np.float32([1, 2, 3])) / 50).transpose(0, 3, 1, 2)
    assert_close(session_of(tmp_path / "m.onnx").run(None, {"x": image})[0], want)


@pytest.mark.parametrize("shape", [(2, 16), (6, 2, 16)])
def test_a_transposed_matrix_times_a_vector(shape, tmp_path):
    x, data, weights = tensor("x", *shape), normal(*shape), normal(2)
    model = model_of([x], ops.MatMul(x, weights, transpose_a=True))
    assert_close(in_onnxruntime(model, tmp_path)({"x": data})[0], data.swapaxes(-1, -2) @ weights)


@pytest.mark.parametrize("width", [6, None])
def test_a_linear_resize_after_a_transpose(width, tmp_path):
    x, data = tensor("x", 1, 2, 5, width), normal(1, 2, 5, 6)
    turned = ops.ReLU(ops.Transpose(x, [0, 2, 3, 1]))
    y = resize(turned, [2, 3], Sampling("linear", "align_corners"), counts=constant([10, 8]))
    model = model_of([x], y)
    assert_close(in_onnxruntime(model, tmp_path)({"x": data})[0], run(read(model), [data])[0])
