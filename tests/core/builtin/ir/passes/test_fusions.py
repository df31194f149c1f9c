"""Ops in combinations that the runtime would fuse or lay out wrongly."""

import numpy as np
import pytest

from moconv import ops
from moconv.graph import types
from moconv.lowerings.basics import cast, flip, move_axis, pad_axis, size, slice_axis, vector
from moconv.testing import (
    assert_close,
    computed,
    model_of,
    new_request,
    normal,
    read,
    reshaped,
    run,
    tensor,
)
from tests.support.against_onnx import check_ops, model_on
from tests.support.bfloat16 import check_in_bfloat16
from tests.support.runtime import CORE

BOXES = np.float32([[0, 0, 3, 3], [1, 1, 4, 4]])


def peak_normalized(x):
    joined = ops.Concat(x, x * 2, axis=0)
    return joined / ops.ReduceMax(ops.Abs(joined * 1), [0])


def convolved_and(other, before=lambda x: x):
    def build(x):
        last = ops.Tanh(x)
        return [
            ops.Convolution(ops.Transpose(before(last), [0, 2, 1]), normal(16, 32, 3)),
            other(last),
        ]

    return build


def rope(x, cos, sin):
    return x * cos + ops.Concat(slice_axis(x, -1, 2) * -1, slice_axis(x, -1, 0, 2), axis=-1) * sin


def attention_and_residual(x, keys):
    query = x + normal(8)
    y = ops.Softmax(query @ keys, axis=-1) @ x
    return [y, y + query]


def pointwise(x, **window):
    return ops.Convolution(x, normal(4, 4, 1), **window)


def cast_back(type):
    def build(x):
        narrow = cast(x * 3, types.f32 if type.is_float else types.i32)
        return [cast(wide := cast(narrow, type), narrow.type), wide]

    return build


CASES = {
    "abs of joined vectors": (peak_normalized, (40,)),
    "repeated new axis": (lambda x: ops.Gather(ops.Unsqueeze(-x, [1]), [0, 0], 1), (2, 3)),
    "new axis gathered once": (lambda x: ops.Gather(ops.Unsqueeze(-x, [1]), [0], 1), (2, 3)),
    "prelu by negation": (lambda x: ops.ReLU(x) + normal(8) * -ops.ReLU(-x), (2, 8, 8, 8)),
    "prelu by subtraction": (lambda x: ops.ReLU(x) - normal(8) * ops.ReLU(-x), (1, 5, 8)),
    "prelu by abs": (lambda x: ops.ReLU(x) + (x - ops.Abs(x)) * normal(4) * 0.5, (4, 4, 2, 4)),
    "prelu that broadcasts": (lambda x: ops.ReLU(x) - normal(3, 1, 4) * ops.ReLU(-x), (1, 2, 4)),
    "norm without its axis": (
        lambda x: x / ops.Sqrt(ops.Maximum(ops.ReduceSum(x**2, [1]), 0.0625)),
        (3, 3, 3),
    ),
    "softmax without its axis": (lambda x: (e := ops.Exp(x)) / ops.ReduceSum(e, [1]), (3, 3)),
    "scale along a window": (
        lambda x: ops.Convolution(x / normal(3, 1), normal(2, 3, 3, 2), pads_begin=(1, 1)),
        (2, 3, 3, 5),
    ),
    "bias on axis 1": (lambda x: x @ normal(8, 8) + normal(8, 1, 1), (2, 8, 5, 8)),
    "scale on axis 1": (lambda x: ops.ReLU(x @ normal(8, 8)) * normal(8, 1, 1), (2, 8, 5, 8)),
    "slope on axis 1": (lambda x: ops.PReLU(x @ normal(8, 8), normal(8)), (2, 8, 5, 8)),
    "vector weights": (lambda x: x @ normal(8) * 0.35, (2, 5, 8)),
    "vector times batches": (lambda x: x @ normal(3, 8, 3) * normal(3), (8,)),
    "matrix times batches": (lambda x: x @ normal(3, 8, 3), (2, 8)),
    "one matrix times batches": (lambda x: x @ normal(3, 8, 3), (1, 2, 8)),
    "trace": (lambda x: ops.Einsum(x, equation="bii->b"), (2, 3, 3)),
    "implicit trace": (lambda x: ops.Einsum(x, equation="...ii"), (2, 3, 3)),
    "scalar repeated": (lambda x: ops.Broadcast(ops.ReduceSum(x, [0]), []), (2,)),
    "outer product of batches": (
        lambda x: ops.Einsum(x, -x, equation="...i,...j->...ij"),
        (2, 2, 2),
    ),
    "norm after a mean over time": (
        lambda x: ops.BatchNormInference(ops.ReduceMean(x, [2]), *abs(normal(4, 3)), epsilon=0.1),
        (3, 3, 3),
    ),
    "scale after a mean over the batch": (
        lambda x: ops.ReduceMean(x, [0], keep_dims=True) * normal(3, 1),
        (3, 3, 3),
    ),
    "swish with a beta of one axis": (lambda x: x * ops.Sigmoid(x * normal(1)), (2, 3)),
    "swish by division": (lambda x: x / (1 + ops.Exp(-(x * normal(3)))), (2, 3)),
    "rope of a broadcast angle": (lambda x: rope(x, normal(1), normal(1)), (2, 2, 3, 4)),
    "rope of two shapes": (lambda x: rope(x, normal(4), normal(4, 1, 1)), (4, 4, 4, 4)),
    "padded pointwise stride": (
        lambda x: pointwise(ops.ReLU(pointwise(x)), strides=(2,), pads_begin=(1,)),
        (2, 4, 4),
    ),
    "elements of a slice": (
        lambda x: ops.GatherElements(slice_axis(x, 0, 0, 2), [[1, -1], [0, 2]], axis=1),
        (5, 3),
    ),
    "windows in the padding": (
        lambda x: pointwise(pad_axis(x, 2, 0, 1)) + pointwise(x, pads_end=(1,)) * 2 + normal(4, 1),
        (1, 4, 1),
    ),
    "pointwise stride after a pad": (
        lambda x: pointwise(pad_axis(x + x, 2, 0, 1), strides=(2,)),
        (1, 4, 1),
    ),
    "pointwise stride after a split": (
        lambda x: pointwise(ops.Multiply(*ops.VariadicSplit(x, 1, [4, 4])), strides=(2,)),
        (2, 8, 13),
    ),
    "convolved parts swapped": (
        lambda x: ops.Concat(*map(pointwise, ops.Split(x, 1, num_splits=2)[::-1]), axis=1),
        (2, 8, 3),
    ),
    "convolved parts in time": (
        lambda x: ops.Concat(*map(pointwise, ops.Split(x, 1, num_splits=2)), axis=2),
        (2, 8, 3),
    ),
    "repeated parts": (
        lambda x: ops.Concat(*np.repeat(ops.Split(x, -3, num_splits=2), 2), axis=3),
        (2, 2, 2, 2),
    ),
    "squeezed parts": (
        lambda x: ops.Concat(
            *(ops.Squeeze(y, [2]) for y in ops.Split(x, 2, num_splits=4)), axis=-1
        ),
        (3, 3, 4),
    ),
    "mean of an unsqueezed": (
        lambda x: ops.ReduceMean(ops.Unsqueeze(-x, [2]), [-3], keep_dims=True),
        (2, 2),
    ),
    "sum of a reshaped": (
        lambda x: ops.ReduceSum(ops.Reshape(-x, [4, 2, 1, 4, 1]), [0, 4], keep_dims=True),
        (4, 2, 4, 1),
    ),
    "stretched constant": (
        lambda x: (
            x
            + ops.Interpolate(
                normal(1, 2, 3), [6], [2], mode="linear_onnx", shape_calculation_mode="sizes"
            )
        ),
        (1, 2, 6),
    ),
    "axis added by a broadcast": (
        lambda x: ops.Broadcast(ops.Gather(x, -1, 3), [1, 1, 1, 1]),
        (5, 1, 3, 4),
    ),
    "attention read twice": (attention_and_residual, (2, 3, 2, 8), (2, 3, 8, 2)),
    "one op on 8 axes and on 4": (
        lambda x: [ops.Sin(ops.Unsqueeze(x, [0, 2, 4, 6]) * normal(2, 1, 1, 1, 3, 1, 2, 1)), x * x],
        (2, 1, 3, 7),
    ),
    "tile of one channel": (
        lambda x: ops.ReLU(ops.Tile(ops.Tanh(x), [2, 1, 1, 2, 2])),
        (2, 1, 3, 3, 1),
    ),
    "convolved and reshaped": (convolved_and(lambda x: ops.Reshape(x, [-1, 32])), (1, 50, 32)),
    "padded by nothing, convolved and reshaped": (
        convolved_and(lambda x: ops.Reshape(x, [-1, 32]), lambda x: pad_axis(x, 1, 0, 0)),
        (1, 50, 32),
    ),
    "convolved and joined": (convolved_and(lambda x: ops.Concat(x, -x, axis=1)), (1, 50, 32)),
    "convolved and indexed": (convolved_and(lambda x: ops.Gather(x, 0, 0)), (1, 50, 32)),
    "float64 cast back": (cast_back(types.f64), (3, 4)),
    "int64 cast back": (cast_back(types.i64), (3, 4)),
    "infinite bound": (
        lambda x: ops.Clamp(x, min=0.0, max=np.inf),
        np.float32([[np.inf, -np.inf, 1]]),
    ),
}


@pytest.mark.parametrize("open_axes", [(), (0, 2)])
@pytest.mark.parametrize("name", CASES)
def test_the_result_is_that_of_the_ops_one_by_one(name, open_axes):
    check_ops(*CASES[name], open_axes=open_axes)


def test_channels_added_to_one_at_a_width_of_one():
    def build(x):
        one = ops.ConvolutionBackpropData(x, normal(4, 1, 3, 1), strides=(2, 1))
        return ops.Pad(one, [1, 1, 2, 0], [2, 2, 0, 0], pad_mode="edge")

    check_ops(build, (4, 4, 4, 1), open_axes=[3])


@pytest.mark.parametrize("combine", [ops.Add, ops.Multiply])
def test_a_constant_along_the_open_end_of_a_product(combine):
    check_ops(lambda x: combine(x @ x, normal(2)), (1, 3, 2, 2), open_axes=[2, 3])


def test_an_attention_that_is_compared_with_its_query():
    def build(x, key):
        query = x * 3
        return ops.Select(ops.Softmax(query @ key, axis=2) @ query > query, query, 1)

    check_ops(build, (7, 2, 4), (7, 4, 2))


def test_a_convolution_that_is_joined_and_also_read_with_channels_last():
    def build(x, factors):
        y = ops.Convolution(x, normal(6, 16, 3, 3))
        product = ops.Transpose(factors @ ops.Transpose(y, [0, 2, 3, 1]), [0, 3, 1, 2])
        return ops.Concat(y, ops.Convolution(product, normal(6, 6, 1, 1)), axis=0)

    check_ops(build, (3, 16, 9, 5), (3, 7, 3, 3))


def test_a_fixed_convolution_in_a_sum_of_open_shape():
    x, signal, rows = tensor("x", 4, 1, None), tensor("signal", 4, 1, 1), normal(4, 1, 2)
    y = x * 2 + (ops.Convolution(signal, [[[1.0, 1.0]]], pads_begin=(1,), pads_end=(1,)) + 0.5)
    (got,) = run(read(model_of([x, signal], y)), [rows, rows[..., :1]])
    assert_close(got, rows * 2 + rows[..., :1] + 0.5)


def test_a_convolution_in_a_sum_that_stretches_an_open_size():
    def build(x, signal):
        return slice_axis(x, 2, 0, 1) + ops.Convolution(signal, normal(3, 3, 1))

    check_ops(build, (2, 3, 4), (2, 3, 5), open_axes=[0, 2])


@pytest.mark.parametrize("by_concat", [False, True])
def test_a_shared_repetition_of_one_channel_that_is_repeated_again(by_concat):
    def thrice(x, axis):
        target = [3 if at == axis else 1 for at in range(4)]
        return ops.Concat(x, x, x, axis=axis) if by_concat else ops.Broadcast(x, target)

    def build(x):
        rows = thrice(x, 2)
        return [thrice(rows, 1), ops.Tanh(rows) * rows]

    check_ops(build, (4, 1, 1, 4))


@pytest.mark.parametrize("order", [[1, 2, 0], [2, 1, 0], [-3, 2, -1], [-1, -3, -2]])
@pytest.mark.parametrize("axis", [1, 3])
def test_channels_that_are_shuffled_before_a_convolution(order, axis):
    def build(x):
        shuffled = move_axis(ops.Gather(x, order, axis), axis, 1)
        return ops.Convolution(shuffled * normal(3, 1, 1), normal(2, 3, 1, 1))

    check_ops(build, (2, 3, 3, 3))


@pytest.mark.parametrize("spatial", [(5,), (5, 6)])
def test_one_channel_of_a_transposed_convolution_that_is_repeated_along_a_new_axis(spatial):
    def build(x):
        y = ops.ConvolutionBackpropData(x, normal(2, 1, *[3] * len(spatial)))
        return ops.Broadcast(y, [3, 1, 3, *[1] * len(spatial)])

    check_ops(build, (4, 2, *spatial))


@pytest.mark.parametrize("is_depthwise", [False, True])
@pytest.mark.parametrize(
    "finish",
    [lambda y: ops.ReLU(y) * normal(8, 1, 1) + normal(8, 1, 1), lambda y: ops.PReLU(y, normal(8))],
)
def test_a_constant_for_each_channel_of_a_single_pixel_in_bfloat16(finish, is_depthwise):
    x, pixel = tensor("x", None, 8, None, None), normal(1, 8, 1, 1)
    kernel = normal(8, 1, 1, 1, 1) if is_depthwise else normal(8, 8, 1, 1)
    y = (ops.GroupConvolution if is_depthwise else ops.Convolution)(x, kernel)
    ir = read(model_of([x], finish(y + normal(1, 8, 1, 1, seed=1))))
    check_in_bfloat16(ir, [pixel], run(ir, [pixel]))


def test_a_bias_on_axis_1_after_a_product_of_flattened_rows():
    def build(x):
        y = ops.Reshape(x, [-1, 10]) @ normal(10, 16)
        return ops.Reshape(y, vector(size(x, 0), 8, size(x, 2), 16)) + normal(1, 8, 1, 1)

    check_ops(build, (2, 8, 12, 10), open_axes=[0, 2])


def test_a_strided_pointwise_convolution_after_a_broadcast_of_fewer_axes():
    def build(signal, image):
        rows = ops.Convolution(signal, normal(1, 1, 3), pads_begin=(1,), pads_end=(1,)) + 0.2
        return ops.Convolution(ops.Minimum(rows, image), normal(3, 3, 1, 1), strides=(1, 2))

    check_ops(build, (3, 1, 7), (3, 1, 3, 7))


def test_a_strided_convolution_of_one_channel_that_is_reshaped_to_one_column():
    x, column, kernel = tensor("x", 8, 1, 8, 5), normal(8, 1, 8, 1), normal(8, 1, 3, 3)
    y = ops.Convolution(x, kernel, strides=(1, 2), pads_begin=(0, 1), pads_end=(0, 1)) + 0.5
    (got,) = run(reshaped(read(model_of([x], y)), {"x": column}), [column])
    windows = np.stack([column[:, 0, at : at + 6] for at in range(3)], -1)
    assert_close(got, np.einsum("nhwk,ok->nohw", windows, kernel[:, 0, :, 1]) + 0.5)


def test_a_sum_over_a_view_that_is_multiplied_by_ones():
    def build(x):
        rows = ops.Unsqueeze(slice_axis(x, 0, 0, 2), [1]) * np.ones((1, 3, 1), np.float32)
        return ops.Minimum(ops.Squeeze(ops.ReduceSum(rows, [2]), [1]), [[0.2]])

    check_ops(build, (7, 3, 7), open_axes=[0, 2])


def test_a_flipped_input_that_is_convolved_and_returned():
    def build(x):
        flipped = flip(x, 3)
        return [ops.Reshape(flipped, [-1]), convolved_channels_last(flipped)]

    check_ops(build, (2, 3, 8, 3))


def test_the_mean_of_each_channel_after_a_transposed_convolution_in_a_second_call():
    x, images, gains = tensor("x", 4, 4, 4, 4), normal(4, 4, 4, 4), normal(4, 1, 1, 1, 1)
    y = ops.ReduceMean(ops.GroupConvolutionBackpropData(x, gains), [0, 2, 3])
    request = new_request(read(model_of([x], y)))
    for feed in (images + 3, images):
        assert_close(request.infer([feed])[0], feed.mean((0, 2, 3)) * gains.ravel())


def convolved_channels_last(x):
    return ops.Convolution(ops.Transpose(x, [0, 3, 1, 2]), normal(2, x.dims[-1], 1, 2))


@pytest.mark.parametrize("compute", [ops.Divide, lambda x, _: ops.MVN(x, [-1], eps=1e-3)])
def test_a_channels_last_tensor_that_is_convolved_and_computed_on_as_a_matrix(compute):
    def build(x, divisor):
        x = ops.Tanh(x) * x
        return [convolved_channels_last(x), compute(ops.Reshape(x, [-1, 8]), divisor)]

    check_ops(build, (2, 3, 5, 8), (8,))


def test_a_convolved_tensor_whose_first_image_is_returned_at_a_batch_of_one():
    x = tensor("x", 3, 9, 6, 3)
    y = x * normal(3) + 0.5
    ir = read(model_of([x], [ops.Gather(y, 0, 0), convolved_channels_last(y)]))
    ir.reshape([1, 9, 6, 3])
    _, got = run(ir, [normal(1, 9, 6, 3)])
    images, kernels = normal(1, 9, 6, 3) * normal(3) + 0.5, normal(2, 3, 1, 2)[:, :, 0]
    windows = np.stack([images[:, :, :-1], images[:, :, 1:]], -1)
    assert_close(got, np.einsum("nhwck,ock->nohw", windows, kernels))


def test_a_prelu_by_hand_after_a_reduction():
    def build(x):
        mean = ops.ReduceMean(x, [2], keep_dims=True)
        return ops.ReLU(mean) + (mean - ops.Abs(mean)) * normal(3, 1) * 0.5

    check_ops(build, (3, 3, 3))


def test_a_scale_after_a_constant_vector_times_data():
    x, weights, scale = normal(3, 4, 4, 4, 4), normal(4), normal(4, 1, 1)
    assert_close(computed(lambda x: scale * ops.MatMul(weights, x), x), scale * (weights @ x))


def test_linear_layers_of_one_weight_on_one_thread():
    x, first, second = normal(1, 1), normal(1, 1, seed=1), normal(1, 8)
    ir = read(model_on(lambda x: ops.ReLU(x @ first) @ second, [x]))
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    assert_close(CORE.compile_model(ir, "CPU", settings)([x])[0], (x @ first).clip(0) @ second)


def aligned(x, boxes):
    sizes = {"pooled_h": 2, "pooled_w": 2, "sampling_ratio": 2, "spatial_scale": 1.0}
    return ops.ROIAlign(x, boxes, [0, 0], **sizes, mode="avg", aligned_mode="asymmetric")


@pytest.mark.parametrize(
    ("build", "inputs"),
    [
        (lambda x, y: ops.NonMaxSuppression(x, y, 2, 0.1, -9.0)[0], [BOXES[None], (1, 1, 2)]),
        (aligned, [(1, 3, 8, 8), BOXES]),
        (
            lambda x, y: ops.ROIPooling(x, y, output_size=(2, 2), spatial_scale=1.0),
            [(1, 3, 8, 8), np.pad(BOXES, [(0, 0), (1, 0)])],
        ),
    ],
)
def test_boxes_of_an_open_width(build, inputs):
    check_ops(build, *inputs, open_axes=range(4))


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda x: ops.ReLU(x @ normal(8, 8) + normal(8)) + x, (2, 8, 5, 8)),
        (lambda x: ops.Convolution(x * normal(3, 1, 1), normal(2, 3, 3, 3)), (2, 3, 3, 3)),
        (lambda x: rope(x, normal(1, 1, 3, 4), normal(1, 1, 3, 4, seed=1)), (2, 2, 3, 4)),
        (lambda x: x * ops.Sigmoid(x * 1.7), (2, 3)),
        (lambda x: x / ops.ReduceSum(x, [1], keep_dims=True), (3, 3, 3)),
        (lambda x: ops.Convolution(ops.Transpose(-x, [0, 2, 1]), normal(2, 3, 3)), (1, 9, 3)),
    ],
)
def test_usual_graphs_get_no_barrier(build, shape):
    ir = read(model_on(build, [normal(*shape)]))
    assert "Maximum" not in {op.type_info.name for op in ir.get_ops()}


def test_a_convolution_of_one_channel_in_a_sum():
    def build(x, y):
        return y + ops.Convolution(x, normal(1, 1, 1, 3), pads_begin=(0, 1), pads_end=(0, 1))

    check_ops(build, (3, 1, 4, 3), (3, 1, 4, 3), open_axes=[0, 2, 3])


def test_twin_results_of_which_one_is_returned_and_one_convolved():
    def build(x):
        returned, convolved = ops.Maximum(x, x), ops.Maximum(x, x)
        images = ops.Transpose(convolved, [0, 3, 1, 2])
        return [ops.Reshape(returned, [4, 3, 2, 3, 2]), ops.Convolution(images, normal(1, 6, 1, 1))]

    check_ops(build, (4, 3, 2, 6))


def test_a_pooled_channel_that_is_repeated():
    def build(x):
        y, _ = ops.MaxPool(x, kernel=(1, 2, 2), pads_begin=(0, 1, 1), pads_end=(0, 1, 1))
        return [ops.Concat(y, y, y, axis=1), ops.Maximum(y, normal(1, 2))]

    check_ops(build, (2, 1, 2, 4, 1))


@pytest.mark.parametrize(("rows", "inner"), [(1, 2), (2, 1), (2, 2)])
def test_a_constant_after_the_activation_of_a_tiny_product(rows, inner):
    check_ops(lambda a, b: ops.ReLU(a @ b) * normal(2, seed=5), (rows, inner), (inner, 2))
