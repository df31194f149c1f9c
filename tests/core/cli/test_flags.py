"""The flags of mo and ovc. With `make mo`, the real mo is run on the same command lines."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import openvino as ov
import pytest

import moconv
from moconv.testing import assert_close, normal, reshaped, run
from tests.support.command import moconv_command
from tests.support.onnx_models import parsed
from tests.support.runtime import CORE

MO = Path(__file__).parents[3] / "build" / "mo-venv" / "bin" / "mo"
MODELS = {
    "one": "g (float[1,3,4,5] x) => (float[?,?,?,?] y) { [first] t = Neg(x)  [second] y = Abs(t) }",
    "cube": "g (float[1,3,3,3] x) => (float[?,?,?,?] y) { y = Abs(x) }",
    "two": "g (float[1,3,4,5] x, float[1,2] k) => (float[?,?,?,?] y, float[?,?] z) { y = Abs(x) z = Abs(k) }",
    "flag": "g (float[2] x, bool on, int32[2] n) => (float[2] y) { c = Cast<to = 1>(n)  y = Where(on, x, c) }",
    "fork": "g (float[2] x) => (float[2] y) { t = Neg(x)  [left] a = Abs(t)  [sum] y = Add(a, t) }",
    "flat": "g (float[2,3] x) => (float[?,?] y) { s = Shape(x)  y = Reshape(x, s) }",
}
X, K, V = normal(1, 3, 4, 5), normal(1, 2), normal(2)
LAST, CUBE = X.transpose(0, 2, 3, 1), normal(1, 3, 3, 3)
M, S = np.float32([1, 2, 3])[:, None, None], np.float32([2, 4, 5])[:, None, None]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in MODELS.items():
        model = parsed(text)
        model.ir_version, model.opset_import[0].version = 8, 13
        onnx.save(model, tmp_path / f"{name}.onnx")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def converted(line):
    result = moconv_command("convert", *shlex.split(line), "--output_dir", "ir", "-n", "ours")
    assert result.status == 0, result.err
    return CORE.read_model("ir/ours.xml")


LINES = [
    ("-m one.onnx --mean_values [1,2,3] --scale_values (2,4,5) --reverse_input_channels", [X], [abs(X[:, ::-1] - M) / S]),
    ("--input_model one.onnx --mean_values x[1] -s 4 --reverse_input_channels=False", [X], [abs(X - 1) / 4]),
    ("-m one.onnx --layout 'x(nchw->nhwc)' --mean_values [1,2,3]", [LAST], [abs(X - M)]),
    ("-m one.onnx --layout 'x([n,c,h,w]),y(nchw->nhwc)'", [X], [abs(LAST)]),
    ("-m one.onnx --source_layout nc... --target_layout n...c -b 2", [LAST.repeat(2, 0)], [abs(X).repeat(2, 0)]),
    ("-m one.onnx --input_shape [1,3,2,5] --layout 'nchw->nhwc'", [LAST[:, :2]], [abs(X[:, :, :2])]),
    ("-m one.onnx --input t --output y --scale 2", [X], [abs(X) / 2]),
    ("-m one.onnx --input 0:second --mean_values [1,2,3]", [X], [abs(X - M)]),
    ("-m one.onnx --output first:0", [X], [-X]),
    ("-m cube.onnx --layout nhwc --reverse_input_channels True --scale_values [2,4,5]", [CUBE], [abs(CUBE[..., ::-1]) / S.ravel()]),
    ("-m two.onnx --mean_values [1,2,3],[1,1] --layout nchw,nc --reverse_input_channels", [X, K], [abs(X[:, ::-1] - M), abs(K - 1)]),
    ("-m two.onnx --scale_values k[2,4] --layout k(nc) --input x,k --input_shape [1,3,4,5],[1,2]", [X, K], [abs(X), abs(K) / np.float32([2, 4])]),
    ("-m two.onnx --scale 2", [X, K], [abs(X) / 2, abs(K) / 2]),
    ("-m flag.onnx --input 'x[2]{f32},on->False,n[2]{i32}->[20 15]'", [V], [np.float32([20, 15])]),
    ("-m flag.onnx --freeze_placeholder_with_value 'on->True'", [V, np.int32([1, 2])], [V]),
]  # fmt: skip


@pytest.mark.parametrize(("line", "inputs", "outputs"), LINES)
def test_a_line_gives_its_formula(line, inputs, outputs):
    for got, want in zip(run(converted(line), inputs), outputs, strict=True):
        assert_close(got, want)


@pytest.mark.skipif(not MO.exists(), reason="run `make mo` first")
@pytest.mark.parametrize(("line", "inputs", "outputs"), LINES)
def test_a_line_gives_what_mo_does(line, inputs, outputs):
    subprocess.run([MO, *shlex.split(line), "-n", "mo", "--compress_to_fp16=False"], check=True)
    ours, theirs = converted(line), CORE.read_model("mo.xml")
    for got, want in zip(run(ours, inputs), run(theirs, inputs), strict=True):
        assert_close(got, want)
    for a, b in zip(ours.inputs + ours.outputs, theirs.inputs + theirs.outputs, strict=True):
        layout = ov.layout_helpers.get_layout(a)
        assert layout.empty or "..." in line or layout == ov.layout_helpers.get_layout(b)


def test_the_python_options_are_the_same():
    model = moconv.convert(
        input_model="one.onnx", mean_values={"x": [1, 2, 3]}, scale_values=[2, 4, 5], batch=2,
        layout={"x": "nchw->nhwc"}, reverse_input_channels=True, input="x{u8}",
    )  # fmt: skip
    assert [port.describe() for port in model.inputs] == ["u8[2,4,5,3]"]
    pixels = np.arange(120, dtype=np.uint8).reshape(2, 4, 5, 3)
    (got,) = run(ir := model.to_openvino(), [pixels])
    assert_close(got, abs(pixels.transpose(0, 3, 1, 2)[:, ::-1] - M) / S)
    assert ir.get_parameters()[0].layout == ov.Layout("NHWC")


def test_a_static_shape_leaves_no_arithmetic_on_sizes():
    feed = {"x": normal(4, 5)}
    assert run(reshaped(converted("flat.onnx"), feed), feed)[0].shape == (4, 5)
    assert "ShapeOf" not in {
        x.type_info.name for x in converted("flat.onnx --static_shape").get_ops()
    }


@pytest.mark.parametrize(
    ("line", "stem"),
    [
        ("--output_model a/b", "a/b"),
        ("--output_model a/b.xml", "a/b"),
        ("--output_model a/v1.2", "a/v1.2"),
        ("--output-model a/", "a/one"),
        ("--output_dir a.xml --model_name b", "a.xml/b"),
        ("-o a -n b --framework onnx", "a/b"),
    ],
)
def test_where_the_files_go(line, stem):
    assert moconv_command("convert", "one.onnx", *line.split()).status == 0
    assert Path(f"{stem}.xml").is_file() and Path(f"{stem}.bin").is_file()


@pytest.mark.parametrize(
    ("flag", "is_halved"),
    [
        ("--compress_to_fp16", True),
        ("--compress_to_fp16=True", True),
        ("--compress-to-fp16 false", False),
        ("--compress_to_fp16=False", False),
    ],
)
def test_a_switch_may_have_a_value(flag, is_halved):
    converted(f"{flag} one.onnx --mean_values [1,2,3]")
    assert ("f16" in Path("ir/ours.xml").read_text()) == is_halved


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cube.onnx --mean_values [1,2,3]", 'Give its layout, as in --layout "x(nchw)"'),
        ("cube.onnx --reverse_input_channels", "Give its layout"),
        ("one.onnx --mean_values [1,2]", "holds 2 channels"),
        ("flat.onnx --reverse_input_channels", "no image with 3 channels"),
        ("one.onnx --mean_values xx[1]", "Did you mean 'x'?"),
        ("one.onnx --scale 2 --scale_values [1]", "not both"),
        ("one.onnx --scale 0", "cannot be 0"),
        ("one.onnx --layout nhw", "does not fit the 4 axes"),
        ("one.onnx --layout 'nchw->ndhw'", "name other axes"),
        ("two.onnx --layout nchw", "a value for each of 'x', 'k'"),
        ("flag.onnx --mean_values n[1]", "needs floats"),
        ("flag.onnx --input 'n->[1.5,2]'", "does not fit i32[2]"),
        ("flag.onnx --input 'n->[1,2,3]'", "does not fit i32[2]"),
        ("flat.onnx -b 4", "may not be its batch"),
        ("fork.onnx --input 0:left", "Name 't' itself"),
        ("fork.onnx --input 2:sum", "has no input 2"),
        ("one.onnx --data_type FP16", "Use --compress-to-fp16"),
        ("one.onnx --transformations_config=ssd.json", "--detection-output"),
        ("one.onnx --framework paddle", "no frontend 'paddle'"),
        ("one.onnx --skip-pass merge-transpose", "Did you mean 'merge-transposes'"),
        ("one.onnx -m two.onnx", "name one model"),
    ],
)
def test_wrong_usage_says_what_to_do(line, words):
    result = moconv_command("convert", *shlex.split(line))
    assert result.status == 2 and words in result.err and not list(Path().glob("*.xml"))
