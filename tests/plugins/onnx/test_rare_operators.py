"""Signal, indexing and sampling operators beyond ONNX's own cases, against onnxruntime."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ConversionError
from moconv.testing import assert_close, normal, run
from tests.support.onnx_models import Fed, check, convert, one_node

DYNAMIC = st.sampled_from([(), ["x0"]])


def with_open_sizes(model, axes):
    for axis in axes:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = "?"
    return model


@given(
    st.sampled_from([1, 2, -2]),
    st.sampled_from([None, 4, 5, 8, 11]),
    st.sampled_from(["fft", "ifft", "real fft", "rfft", "irfft"]),
    st.booleans(),
    st.booleans(),
)
def test_dft(axis, length, kind, is_fed, is_dynamic):
    x = normal(2, 6, 7, 1 if kind in ("real fft", "rfft") else 2)
    model, feed = one_node(
        "DFT", x, length and np.array(length), Fed(np.array(axis)) if is_fed else np.array(axis),
        inverse=int(kind[0] == "i"), onesided=int("rfft" in kind),
    )  # fmt: skip
    signal = x[..., 0] if x.shape[3] == 1 else x[..., 0] + 1j * x[..., 1]
    y = getattr(np.fft, kind.split()[-1])(signal, length, axis % 4)
    want = np.stack([y] if kind == "irfft" else [y.real, y.imag], -1).astype(np.float32)
    check(with_open_sizes(model, range(3 * is_dynamic)), feed, oracle=lambda *_: [want])


@given(
    st.sampled_from([16, 20, 9]), st.integers(1, 7), st.booleans(), st.integers(0, 1), st.booleans()
)
def test_stft(length, step, has_window, onesided, is_dynamic):
    window = normal(length) if has_window else None
    model, feed = one_node(
        "STFT", normal(2, 50, 1), np.array(step), window, np.array(length), onesided=onesided
    )
    check(with_open_sizes(model, range(2 * is_dynamic)), feed, {"x0": normal(1, 33, 1)})


def test_the_exported_phase_of_a_negative_real_bin_is_pi():
    model, feed = one_node(
        "STFT", -np.ones((1, 20, 1), np.float32), np.array(5), None, np.array(20)
    )
    real, imaginary = run(convert(model)[1], feed)[0][0, 0, 0]
    assert real == -20 and 0 < imaginary < 1e-20


@given(
    st.sampled_from([None, 0, 1, -1]),
    st.integers(0, 1),
    st.integers(1, 4),
    st.sampled_from(["f4", "i8"]),
    DYNAMIC,
)
def test_unique(axis, is_sorted, outputs, dtype, dynamic):
    x = np.random.default_rng(outputs).integers(-1, 1 + (axis is None) * 9, (9, 2, 2)).astype(dtype)
    check(*one_node("Unique", x, axis=axis, sorted=is_sorted, outputs=outputs, dynamic=dynamic))


@given(st.integers(1, 7), st.sampled_from([(), (3,), (2, 1)]), DYNAMIC)
def test_det(size, batch, dynamic):
    check(*one_node("Det", normal(*batch, size, size), dynamic=dynamic), tolerance=1e-3)


@given(
    st.sampled_from(["linear", "nearest"]),
    st.sampled_from(["zeros", "border", "reflection"]),
    st.integers(0, 1),
)
def test_grid_sample_of_volumes(mode, padding, aligned):
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
    check(*one_node("GridSample", normal(2, 3, 4, 5, 6), Fed(normal(2, 3, 2, 7, 3)), **attributes))


X, PLACES = normal(2, 3, 6, 7), np.array([[0, 1], [-1, 2], [0, 1]])
INTEGERS = np.int32([-(2**31), -5, 0, 2**31 - 1])
CASES = [
    ("AffineGrid", [normal(2, 2, 3), Fed(np.array([2, 1, 3, 5]))], {"align_corners": 1}),
    ("AffineGrid", [normal(1, 3, 4), np.array([1, 1, 2, 3, 1])], {}),
    ("BitShift", [np.uint8([255, 3, 128]), Fed(np.uint8([1, 7, 0]))], {"direction": "LEFT"}),
    ("BitwiseXor", [INTEGERS, np.int32(-3)], {}),
    ("CenterCropPad", [X, np.array([9, 4])], {"axes": [2, 3]}),
    (
        "Col2Im",
        [normal(2, 12, 12), np.array([7, 6]), np.array([2, 3])],
        {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]},
    ),
    ("Compress", [X, Fed(np.array([True, False, True]))], {"axis": -1}),
    ("Compress", [X, Fed(np.array([False, False]))], {"axis": 1}),
    ("GlobalLpPool", [X], {"p": 3}),
    (
        "GroupNormalization",
        [normal(2, 6, 5), normal(3), normal(3, seed=1)],
        {"num_groups": 3, "opset": 18},
    ),
    ("LpPool", [X], {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1, "p": 3}),
    ("MaxPool", [X], {"kernel_shape": [2, 3], "storage_order": 1, "outputs": 2}),
    (
        "MaxRoiPool",
        [X, Fed(np.float32([[1, 0, 1, 4, 5], [0, 2, 2, 6, 3]]))],
        {"pooled_shape": [2, 2]},
    ),
    ("MeanVarianceNormalization", [X], {}),
    (
        "MelWeightMatrix",
        [np.array(40), np.array(400), np.array(16000), np.float32(20), np.float32(7600)],
        {"dynamic": ()},
    ),
    (
        "Pad",
        [X, Fed(np.array([-8, 1, 4, -2])), np.float32(7), Fed(np.array([-1, 2]))],
        {"oracle": np.full((2, 3, 5, 3), 7, "f4")},
    ),
    ("Pad", [X, Fed(np.array([-2, 1, 4, -2])), np.float32(7), Fed(np.array([-1, 2]))], {}),
    ("ReduceSum", [X, Fed(np.array([-1, 1]))], {"keepdims": 0}),
    ("ReverseSequence", [X, Fed(np.array([3, 1]))], {"batch_axis": 0, "time_axis": 1}),
    ("ScatterND", [X, Fed(PLACES), Fed(normal(3, 6, 7))], {"reduction": "add"}),
    ("ScatterND", [X, PLACES, Fed(normal(3, 6, 7))], {"reduction": "max"}),
    ("Squeeze", [normal(1, 3, 1, 2), Fed(np.array([-2, 0]))], {}),
    (
        "TensorScatter",
        [X, Fed(normal(2, 3, 2, 7)), Fed(np.array([5, 1]))],
        {"mode": "circular", "opset": 24},
    ),
    ("Unsqueeze", [X, Fed(np.array([-1, 1]))], {}),
]


@pytest.mark.parametrize("dynamic", [(), ["x0"]])
@pytest.mark.parametrize(("operator", "operands", "attributes"), CASES)
def test_operator(operator, operands, attributes, dynamic):
    attributes = {"dynamic": dynamic, **attributes}
    if (want := attributes.pop("oracle", None)) is None:
        check(*one_node(operator, *operands, **attributes))
    else:  # onnxruntime refuses a crop past the axis, which ONNX's own tests ask for
        check(*one_node(operator, *operands, **attributes), oracle=lambda *_: [want])


def test_multinomial_draws_by_the_logits():
    shares = np.float32([[0.1, 0.6, 0.3], [0.5, 0.25, 0.25]])
    model, feed = one_node("Multinomial", np.log(shares), sample_size=20_000)
    (draws,) = run(convert(model)[1], feed)
    assert_close(np.float32([np.bincount(row) / 20_000 for row in draws]), shares, 0.03)


def test_an_operator_taken_from_its_definition_checks_its_attributes():
    with pytest.raises(ConversionError, match=r"'subject' \(HannWindow\).*bogus"):
        convert(one_node("HannWindow", np.array(8), bogus=1)[0])
