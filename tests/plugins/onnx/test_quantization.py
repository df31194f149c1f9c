"""Models from onnxruntime's quantizer: their numbers, their size, and how they are run."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import int4, uint4
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import moconv
from moconv.testing import assert_close, normal, read, run
from tests.support.onnx_models import by_onnxruntime, check, convert, model_of, node, one_node, port
from tests.support.runtime import CORE

FEED = {"x": normal(2, 8, 12, 12)}


def network():
    nodes = [
        node("Conv", ["x", "w1", "b1"], ["a"], pads=[1] * 4),
        node("Relu", ["a"], ["b"]),
        node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["c", "w2"], ["d"], pads=[1] * 4, group=16),
        node("Add", ["c", "d"], ["e"]),
        node("Concat", ["e", "c"], ["f"], axis=1),
        node("Conv", ["f", "w3"], ["g"]),
        node("GlobalAveragePool", ["g"], ["h"]),
        node("Flatten", ["h"], ["i"]),
        node("Gemm", ["i", "w4", "b1"], ["j"], transB=1),
        node("MatMul", ["j", "w5"], ["y"]),
    ]
    shapes = {"w1": (16, 8, 3, 3), "w2": (16, 1, 3, 3), "w3": (32, 32, 1, 1), "w4": (16, 32)}
    constants = {name: normal(*shape) / 4 for name, shape in shapes.items()}
    model = model_of(nodes, FEED, constants=constants | {"b1": normal(16), "w5": normal(16, 8)})
    model.graph.output[0].CopyFrom(port("y", normal(2, 8)))
    return model


def kernels(ir):
    layers = [op.rt_info for op in CORE.compile_model(ir, "CPU").get_runtime_model().get_ops()]
    heavy = [x for x in layers if x["layerType"].value in ("Convolution", "FullyConnected")]
    return [layer["runtimePrecision"].value for layer in heavy]


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("halved", [False, True])
def test_a_statically_quantized_model_runs_in_8_bits(form, per_channel, halved, tmp_path):
    samples = iter([FEED])
    quantization.quantize_static(
        network(), tmp_path / "q.onnx", SimpleNamespace(get_next=lambda: next(samples, None)),
        form, per_channel=per_channel, activation_type=QuantType.QUInt8,
        reduce_range=True,  # processors without VNNI saturate on weights of all 8 bits
    )  # fmt: skip
    ir = read(moconv.convert(tmp_path / "q.onnx"), compress_to_fp16=halved)
    assert kernels(ir) == ["u8"] * 5
    (want,) = by_onnxruntime(onnx.load(tmp_path / "q.onnx"), FEED)
    step = np.ptp(want) / 255
    assert np.abs(run(ir, FEED)[0] - want).max() < 2.5 * step


def test_a_dynamically_quantized_model_keeps_its_bytes(tmp_path):
    quantization.quantize_dynamic(network(), tmp_path / "q.onnx", weight_type=QuantType.QUInt8)
    model = onnx.load(tmp_path / "q.onnx")
    check(model, FEED, tolerance=0.02)
    _, weights = moconv.convert(tmp_path / "q.onnx").save(tmp_path)
    assert weights.stat().st_size < 1.3 * sum(len(x.raw_data) for x in model.graph.initializer)


@given(
    st.sampled_from([np.int8, np.uint8, int4, uint4]),
    st.sampled_from([(0, 0), (1, 0), (0, 16), (1, 16), (0, 20)]),
    st.booleans(),
)
def test_weights_stay_compressed(dtype, granularity, has_zero):
    (axis, block), shape = granularity, [48, 32]
    grid = (
        [-(-n // block) if at == axis else n for at, n in enumerate(shape)]
        if block
        else [shape[axis]]
    )
    draw = np.random.default_rng(0).integers
    constants = {"w": draw(0, 16, shape).astype(dtype), "scale": normal(*grid)}
    constants |= {"zero": draw(0, 16, grid).astype(dtype)} if has_zero else {}
    nodes = [
        node("DequantizeLinear", list(constants), ["real"], axis=axis, block_size=block),
        node("MatMul", ["x", "real"], ["y"]),
    ]
    feed = {"x": normal(3, 48)}
    model = model_of(nodes, feed, constants=constants)
    check(model, feed)
    stored = [op for op in convert(model)[1].get_ops() if op.type_info.name == "Constant"]
    whole = [op.get_byte_size() for op in stored if np.prod(list(op.shape)) == 48 * 32]
    assert min(whole) == 48 * 32 // (2 if dtype in (int4, uint4) else 1) and max(whole) <= 48 * 32


@pytest.mark.parametrize(("dtype", "block"), [(uint4, 48), (np.uint8, 22)])
def test_blocks_whose_size_is_no_power_of_two(dtype, block):
    draw = np.random.default_rng(0).integers
    constants = {"w": draw(0, 16, (3 * block, 272)).astype(dtype), "scale": normal(3, 272)}
    constants["zero"] = draw(0, 16, (3, 272)).astype(dtype)
    nodes = [
        node("DequantizeLinear", list(constants), ["real"], axis=0, block_size=block),
        node("MatMul", ["x", "real"], ["y"]),
    ]
    feed = {"x": normal(1, 3 * block)}
    check(model_of(nodes, feed, constants=constants), feed)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("user", ["first factor", "Gather", "Conv", "Cast"])
def test_scales_on_either_axis_of_any_weights(user, axis):
    shape = (32, 32, 1, 1) if user == "Conv" else (32, 32)
    constants = {"w": np.random.default_rng(0).integers(-99, 99, shape, np.int8), "s": normal(32)}
    nodes = [node("DequantizeLinear", ["w", "s"], ["real"], axis=axis)]
    feed = {"x": np.array([3, 9]) if user == "Gather" else normal(*shape)}
    if user == "Cast":
        constants["s"] = np.expand_dims(constants["s"], 1 - axis)
        nodes = [node("Cast", ["w"], ["c"], to=1), node("Mul", ["c", "s"], ["real"])]
    inputs = ["x", "real"] if user in ("Conv", "Cast") else ["real", "x"]
    nodes.append(node(user if user in ("Conv", "Gather") else "MatMul", inputs, ["y"]))
    check(model_of(nodes, feed, constants=constants), feed)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
def test_quantizing_rounds_ties_to_even(dtype):
    x = np.arange(-700, 700, dtype=np.float32)
    check(*one_node("QuantizeLinear", x * 41 / 2, np.float32(41), dtype(3)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, int4, uint4])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_pair_rounds_to_the_grid(dtype, channels):
    constants = {"s": np.abs(normal(*channels)) / 9, "z": np.full(channels, 3).astype(dtype)}
    nodes = [
        node("QuantizeLinear", ["x", "s", "z"], ["q"]),
        node("DequantizeLinear", ["q", "s", "z"], ["y"]),
    ]
    feed = {"x": normal(2, 3, 40)}
    model = model_of(nodes, feed, constants=constants)
    ir = convert(model)[1]
    assert_close(run(ir, feed)[0], by_onnxruntime(model, feed)[0], 1e-5)
    assert any(op.type_info.name == "FakeQuantize" for op in ir.get_ops()) == (dtype != np.uint16)
