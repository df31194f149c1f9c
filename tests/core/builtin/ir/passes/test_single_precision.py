"""Which graphs get their positions tied to an output, and that this changes nothing else."""

from collections import Counter

import numpy as np
import pytest

from moconv import ops
from moconv.builtin.ir.passes.single_precision import precise_positions
from moconv.graph import Graph, State, constant, types
from moconv.lowerings.attention import attention
from moconv.lowerings.basics import arange, cast, size
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Sampling
from moconv.testing import assert_close, graph_of, model_of, normal, read, run, tensor
from tests.support.bfloat16 import check_in_bfloat16, compiled

ROWS = normal(1003, 8)
EYE = constant(np.eye(8, dtype=np.float32))
PICKED = ROWS[(np.arange(1003, dtype=np.float32) * np.float32(0.7)).astype(int)]


def picked(x):
    return ops.Gather(x, cast(arange(size(x, 0), types.f32) * 0.7, types.i64), 0)


def kernels(ir):
    layers = compiled(ir).get_runtime_model().get_ordered_ops()
    facts = [layer.get_rt_info() for layer in layers]
    return Counter((x["layerType"].astype(str), x["runtimePrecision"].astype(str)) for x in facts)


def masked_and_normalized(x):
    mask = cast(cast(x > 0, types.i64), types.f32)
    y = x @ EYE * (1 - mask) + x
    return (y - ops.ReduceMean(y, [1], keep_dims=True)) @ EYE


def attended(x):
    heads = ops.Unsqueeze(x, [0, 1])
    return attention(heads, heads, heads).result @ EYE


@pytest.mark.parametrize(
    "build",
    [
        masked_and_normalized,
        attended,
        lambda x: picked(x @ EYE),
        lambda x: ops.Sin(x @ EYE) @ EYE,
        lambda x: resize(ops.Unsqueeze(x, [0, 1]), [2], Sampling(), scales=constant([2.0])) @ EYE,
    ],
    ids=["mask", "attention", "in the tail", "activation", "whole factor"],
)
def test_other_graphs_are_left_alone(build):
    x = tensor("x", None, 8)
    graph = graph_of([x], build(x))
    assert precise_positions.apply(graph) is graph


def test_fixed_sizes_compile_to_the_same_kernels_and_can_still_be_opened():
    x = tensor("x", 300, 8)
    ir, plain = (
        read(model_of([x], picked(x) @ EYE, skip_pass=skipped))
        for skipped in ([], ["ir.precise-positions"])
    )
    assert ir.output().partial_shape.is_static and kernels(ir) == kernels(plain)
    ir.reshape([-1, 8])
    check_in_bfloat16(ir, [ROWS], [PICKED])


@pytest.mark.parametrize("type", [types.boolean, types.u8, types.i32, types.i64, types.f16])
def test_an_output_of_any_type_will_do(type):
    x, rows = tensor("x", None, 8), np.floor(np.abs(ROWS))
    (got,) = compiled(read(model_of([x], cast(picked(x) @ EYE, type))))([rows]).to_tuple()
    assert_close(got, np.floor(np.abs(PICKED)).astype(type.numpy), tolerance=0)


@pytest.mark.parametrize("angles", [[], [np.nan, 1], [np.inf], [-0.0]])
def test_the_output_stays_whatever_the_positions_hold(angles):
    x, y = tensor("x", None, 1), tensor("y", 2)
    ir = read(model_of([x, y], [ops.Tile(ops.Sin(x), [1, 8]) @ EYE, -y]))
    _, got = run(ir, [np.float32(angles).reshape(-1, 1), np.float32([0, 1e30])])
    assert got.tobytes() == np.float32([-0.0, -1e30]).tobytes()


def test_a_state_is_no_output():
    x, total = tensor("x", None, 8), tensor("total", 1)
    graph = Graph([x, total], [picked(x) @ EYE, total + 1], ["y", "next"], {"total": State("next")})
    y, next = precise_positions.apply(graph).outputs
    assert y.producer.op is ops.Multiply and next is graph.outputs[1]


def test_regions_on_a_wide_feature_map():
    image, region = normal(1, 2, 6, 1003), np.float32([[0, 301, 1, 777, 5]])
    inputs = [tensor("x", *image.shape), tensor("region", 1, 5)]
    ir = read(model_of(inputs, ops.ROIPooling(*inputs, output_size=(1, 30), spatial_scale=1.0)))
    check_in_bfloat16(ir, [image, region], run(ir, [image, region]))


def test_a_convolution_of_a_volume_that_is_one_cell_deep():
    volume, x = normal(2, 1, 1, 5, 3), tensor("x", 2, 1, None, 5, 3)
    ir = read(model_of([x], ops.Convolution(x, normal(2, 1, 3, 3, 3), auto_pad="same_upper")))
    check_in_bfloat16(ir, [volume], run(ir, [volume]))


def test_a_long_running_sum_before_a_linear_layer():
    rows, x = normal(2, 2000, 4), tensor("x", 2, None, 4)
    ir = read(model_of([x], ops.CumSum(x, 1) @ normal(4, 4)))
    check_in_bfloat16(ir, [rows], [rows.cumsum(1) @ normal(4, 4)])


def test_a_depth_multiplier_on_a_wide_and_low_image():
    image, x = normal(2, 3, 3, 541), tensor("x", None, 3, 3, None)
    y = ops.GroupConvolution(x, normal(3, 2, 1, 5, 5), strides=(3, 3), auto_pad="same_upper")
    ir = read(model_of([x], y + normal(1, 6, 1, 1)))
    check_in_bfloat16(ir, [image], run(ir, [image]))


def attention_by_hand(query, key, value, causal):
    return ops.Softmax(ops.MatMul(query, key, transpose_b=True) * 0.3, axis=2) @ value


@pytest.mark.parametrize("attend", [attention_by_hand, ops.ScaledDotProductAttention])
def test_attentions_that_read_an_input_or_give_an_output(attend):
    tokens, y = normal(3, 16, 8) / 2, (x := tensor("x", None, 16, 8))
    for _ in range(3):
        y = attend(y, y, y, causal=False)
    ir = read(model_of([x], y))
    check_in_bfloat16(ir, [tokens], run(ir, [tokens]))


@pytest.mark.parametrize(
    "shift",
    [
        lambda mean, factor: 0.5 - mean * factor,
        lambda mean, factor: -mean * factor + 0.5,
        lambda mean, factor: -mean * factor,
    ],
)
def test_a_norm_of_even_rows_that_scales_before_it_centers(shift):
    def build(x):
        x = x @ EYE
        mean = ops.ReduceMean(x, [1], keep_dims=True)
        variance = ops.ReduceMean((x - mean) * (x - mean), [1], keep_dims=True)
        factor = (variance + 1e-5) ** -0.5 * normal(8)
        return (x * factor + shift(mean, factor) + 1) @ EYE

    x = tensor("x", None, 8)
    (got,) = compiled(read(model_of([x], build(x))))(np.full((300, 8), -2, np.float32)).values()
    assert_close(got, np.full_like(got, 1 + shift(0, 0)))


def test_positions_before_an_attention_that_gives_the_output():
    x = tensor("x", None, 8)
    heads = ops.Unsqueeze(picked(x), [0, 1])
    ir = read(
        model_of([x], ops.Softmax(ops.MatMul(heads, heads, transpose_b=True), axis=3) @ heads)
    )
    check_in_bfloat16(ir, [ROWS], run(ir, [ROWS]))
