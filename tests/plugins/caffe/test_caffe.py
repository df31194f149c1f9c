"""Against the results of the real Caffe, which `write_fixtures.py` has stored."""

import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import moconv
from moconv.graph import SourceFile
from moconv.testing import check_conversion, normal
from moconv_caffe.files.prototxt import read_prototxt
from tests.support.samples import CAFFE_FIXTURES as FIXTURES


def arrays(name):
    with np.load(FIXTURES / f"{name}.npz") as file:
        return [{k.split(":")[1]: file[k] for k in file if k.startswith(x)} for x in ("in", "out")]


def prototxt(name, folder):
    """Alone with its own weights."""
    for path in FIXTURES.glob(f"{name}.*"):
        shutil.copy(path, folder)
    return folder / f"{name}.prototxt"


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.prototxt")))
def test_layers(name, dynamic, tmp_path):
    feed, wanted = arrays(name)
    shapes = {key: [None, x.shape[1], *[None] * (x.ndim - 2)] for key, x in feed.items()}
    if name == "pyramids":
        shapes, wanted["mask"] = {"x": [None, 3, 13, 18]}, wanted["mask"].astype(np.int64)
    check_conversion(prototxt(name, tmp_path), feed, wanted, input=shapes if dynamic else None)


def fork_layer(folder, inputs, *layers):
    head = [
        f'input: "{name}" input_shape {{ {" ".join(f"dim: {n}" for n in x.shape)} }}'
        for name, x in inputs.items()
    ]
    (path := folder / "net.prototxt").write_text(
        "\n".join([*head, *(f"layer {{ {x} }}" for x in layers)])
    )
    return path


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ("height: 9 width: 300", (9, 300)),
        ("zoom_factor: 4", (17, 25)),
        ("shrink_factor: 3", (2, 3)),
    ],
)
def test_interp_as_pytorch_has_it(settings, counts, tmp_path):
    x = normal(2, 3, 5, 7)
    path = fork_layer(
        tmp_path, {"x": x}, f'type: "Interp" bottom: "x" top: "y" interp_param {{ {settings} }}'
    )
    check_conversion(
        path,
        [x],
        [F.interpolate(torch.tensor(x), counts, mode="bilinear", align_corners=True).numpy()],
    )


def test_both_upsamples_and_axpy_as_pytorch_has_them(tmp_path):
    feed = {"x": normal(2, 3, 41, 30), "a": normal(2, 3, 1, 1)}
    path = fork_layer(
        tmp_path,
        feed,
        'type: "Pooling" bottom: "x" top: "p" top: "mask" '
        "pooling_param { kernel_size: 2 stride: 2 }",
        'type: "Upsample" bottom: "p" bottom: "mask" top: "back" '
        "upsample_param { pad_out_h: true }",
        'type: "Axpy" bottom: "a" bottom: "back" bottom: "x" top: "sum"',
        'type: "Upsample" bottom: "sum" top: "y" upsample_param { scale: 3 }',
    )
    x, a = map(torch.tensor, feed.values())
    back = F.max_unpool2d(
        *F.max_pool2d(x, 2, ceil_mode=True, return_indices=True), 2, output_size=(41, 30)
    )
    check_conversion(path, feed, [F.interpolate(a * back + x, scale_factor=3).numpy()])


def test_the_prototxt_may_be_named_or_found(tmp_path):
    deploy = prototxt("sample", tmp_path).rename(tmp_path / "deploy.prototxt")
    (tmp_path / "solver.prototxt").write_text('net: "train.prototxt"')
    check_conversion(tmp_path / "sample.caffemodel", *arrays("sample"))
    other = deploy.rename(tmp_path / "other.prototxt")
    with pytest.raises(moconv.ConversionError, match="--input-proto"):
        moconv.convert(tmp_path / "sample.caffemodel")
    check_conversion(tmp_path / "sample.caffemodel", *arrays("sample"), input_proto=other)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('name: "y"', 'name: "renamed"', r"'renamed'.*needs 2 blobs, but has 0"),
        ("num_output: 7", "num_output: 6", r"'y' \(InnerProduct\)"),
        ("kernel_size: 3", "kernel_size: 3 hole: 2", "'hole' is not supported"),
        ('"TanH"', '"Python"', "Python.*'squash'"),
        ("num_output: 4", "num_output: 4 }", r"line \d+ of 'sample.prototxt'"),
        ("num_output: 4", "a {" * 30, "nests more than 20"),
    ],
)
def test_what_is_refused(old, new, words, tmp_path):
    path = prototxt("sample", tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(moconv.ConversionError, match=words):
        moconv.convert(path)


def test_a_last_window_outside_the_image_is_refused(tmp_path):
    with pytest.raises(moconv.ConversionError, match="last window lies outside"):
        moconv.convert(prototxt("windows", tmp_path), input="x[1,4,8,9]")


VALUES = st.integers(-99, 99) | st.booleans() | st.floats(-9, 9) | st.text('ab #{}:"\\', max_size=5)
MESSAGES = st.recursive(
    st.just({}),
    lambda inner: st.dictionaries(
        st.sampled_from("xyz"), st.lists(VALUES | inner, min_size=1, max_size=2)
    ),
    max_leaves=5,
)


@given(MESSAGES, st.sampled_from([" ", "\r\n", " # note }\n", "; "]))
def test_text_is_read_as_it_was_written(tmp_path_factory, message, gap):
    def spelled(x):
        if isinstance(x, dict):
            return (
                "{"
                + "".join(f"{k}: {spelled(v)}{gap}" for k, values in x.items() for v in values)
                + "}"
            )
        return (
            '"' + x.replace("\\", "\\\\").replace('"', '\\"') + '"'
            if isinstance(x, str)
            else repr(x)
        )

    path = tmp_path_factory.mktemp("text") / "net.prototxt"
    path.write_bytes(spelled(message)[1:-1].encode())
    assert read_prototxt(SourceFile(path)) == message
