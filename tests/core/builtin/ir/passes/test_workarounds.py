"""What the runtime would get wrong from a faithful IR, against numpy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from moconv import ConversionError, ops
from moconv.graph import constant, types
from moconv.lowerings.basics import cast, pad_axis, shape_of, slice_axis
from moconv.lowerings.loops import scan
from moconv.testing import assert_close, computed, model_of, new_request, normal, read, run, tensor


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_quotient_that_is_rounded_is_exact(dynamic):
    b = np.arange(1, 2000, dtype=np.float32)
    a = b * (b % 97)
    got = computed(lambda a, b: ops.Floor(a / b), a, b, dynamic=dynamic)
    np.testing.assert_array_equal(got, b % 97)
    got = computed(
        lambda a: ops.Convert(a / 41, destination_type=types.i32), b * 41, dynamic=dynamic
    )
    np.testing.assert_array_equal(got, b)


def test_the_correction_of_a_quotient_survives_extremes():
    a, b = np.float32([0, 1, -1, 1, 3e38, 1e30, np.inf]), np.float32([3, 0, 0, np.inf, 3, 1e-5, 3])
    with np.errstate(all="ignore"):
        assert_close(computed(lambda a, b: ops.Floor(a / b), a, b), np.floor(a / b))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
def test_narrow_integers_wrap_and_truncate(dtype):
    top = np.iinfo(dtype).max
    a, b = np.array([top, 7, 0, 100], dtype), np.array([100, 2, 5, top], dtype)
    for op, expected in (
        (ops.Add, a + b),
        (ops.Subtract, a - b),
        (ops.Multiply, a * b),
        (ops.Divide, a // b),
    ):
        assert_close(computed(op, a, b), expected)


@pytest.mark.parametrize(
    "build", [lambda x: x + 2**40, lambda x: ops.Gather([2**40], x, 0), lambda x: constant(2**40)]
)
def test_a_constant_beyond_32_bits_is_refused(build):
    with pytest.raises(ConversionError, match="beyond 32 bits"):
        computed(build, np.array([0]))


def test_tile_with_computed_repeats():
    x, repeats = normal(2, 3, 4, 5), np.array([2, 3, 2, 2])
    assert_close(computed(ops.Tile, x, repeats), np.tile(x, repeats))


@pytest.mark.parametrize(
    ("op", "function"), [(ops.ReduceLogicalAnd, np.all), (ops.ReduceLogicalOr, np.any)]
)
def test_logical_reductions_over_computed_axes(op, function):
    x = np.array([[1, 1], [0, 1], [0, 0]], bool)
    got = computed(lambda x, axes: op(x, axes, keep_dims=True), x, np.array([1]))
    assert_close(got, function(x, 1, keepdims=True))


@pytest.mark.parametrize(("op", "function"), [(ops.ReduceMax, np.max), (ops.ReduceMin, np.min)])
def test_extremes_of_infinities(op, function):
    lowest = np.finfo(np.float32).min
    x = np.float32([[-np.inf, -np.inf], [np.inf, np.inf], [lowest, -np.inf], [1, -np.inf]])
    np.testing.assert_array_equal(computed(lambda x: op(x, [1]), x), function(x, 1))


def test_a_strided_convolution_of_one_channel_to_one_column():
    x, weights = normal(1, 1, 7, 4), normal(2, 1, 3, 3)
    windows = sliding_window_view(x, (3, 3), (2, 3))[:, :, :, ::2]
    expected = np.einsum("nchwij,fcij->nfhw", windows, weights)
    assert_close(computed(lambda x: ops.Convolution(x, weights, strides=(1, 2)), x), expected)


@pytest.mark.parametrize("shape", [(), (3,), (3, 1)])
def test_a_constant_of_one_element_adds_its_axes(shape):
    x, factor = normal(1, *shape), np.full((1, 1, 1), 2, np.float32)
    assert_close(computed(lambda x: ops.Gather(x, 0, 0) * factor, x, dynamic=True), x[0] * factor)


def test_a_loop_computes_on_views_of_its_inputs_without_spoiling_them():
    def step(carried, rows, invariants):
        total = rows[0] + carried[0]
        spread = ops.Reshape(invariants[0], [3, 2]) + ops.Concat(*[total] * 3, axis=0)
        return [total], [spread]

    def looped(x, y):
        return scan(step, [constant(np.zeros((1, 2), np.float32))], [x], [y])[1][0]

    x, y = normal(5, 1, 2), normal(6)
    assert_close(computed(looped, x, y), x.cumsum(0) + y.reshape(3, 2))


def test_an_integer_sum_that_is_divided_is_truncated():
    x = np.arange(-30, 30, dtype=np.int32).reshape(-1, 2)
    got = computed(lambda x: (ops.ReduceSum(x, [1]) + 1) / 3, x, dynamic=True)
    np.testing.assert_array_equal(got, np.trunc((x.sum(1) + 1) / 3))


def test_a_convolution_and_its_transpose_may_share_weights():
    x, w = normal(2, 2, 3, 3), normal(2, 2, 1, 1)
    got = computed(lambda x: ops.ConvolutionBackpropData(ops.Convolution(x, w), w), x)
    assert_close(got, np.einsum("nihw,oi,oj->njhw", x, w[..., 0, 0], w[..., 0, 0]))


@pytest.mark.parametrize(
    ("shape", "axis", "batched"),
    [((1, 500, 6), 1, 1), ((3, 7, 6), 1, 1), ((1, 2, 3, 9, 4), 3, 1), ((2, 3, 9, 4), 2, 2)],
)
def test_a_batched_gather_reads_the_right_rows(shape, axis, batched):
    data = normal(*shape)
    places = np.random.default_rng(0).integers(-shape[axis], shape[axis], (*shape[:batched], 60))
    x, indices = tensor("x", *shape), tensor("indices", *places.shape, type=types.i64)
    model = model_of([x, indices], ops.Gather(x, indices, axis, batch_dims=batched))
    (got,) = run(read(model), {"x": data, "indices": places})
    for at in np.ndindex(shape[:batched]):
        np.testing.assert_array_equal(got[at], np.take(data[at], places[at], axis - batched))


def test_a_crop_that_the_data_decides_may_pass_the_axis():
    def padded(x, amounts):
        return pad_axis(x, 1, ops.Gather(amounts, 0, 0), ops.Gather(amounts, 1, 0), 7)

    x = normal(2, 3)
    assert_close(computed(padded, x, np.array([-5, 4])), np.full((2, 2), 7, np.float32))
    assert_close(computed(padded, x, np.array([-1, 0])), x[:, 1:])


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2"])
def test_sums_and_products_of_narrow_integers_wrap(dtype):
    x = (np.arange(12).reshape(3, 4) * 10).astype(dtype)
    for build, expected in (
        (lambda x: ops.ReduceSum(x, [1]), x.sum(1, dtype)),
        (lambda x: ops.CumSum(x, 1), x.cumsum(1, dtype)),
        (lambda x: ops.ReduceProd(x, [0]), x.prod(0, dtype)),
        (lambda x: ops.MatMul(x, x, transpose_b=True), x @ x.T),
        (lambda x: x**3, x**3),
    ):
        assert_close(computed(build, x), expected)


def test_the_mean_of_no_selected_elements_is_nan():
    def mean_of_positive(x):
        return ops.ReduceMean(ops.Gather(x, ops.NonZero(x > 0), 0), [0, 1])

    assert computed(mean_of_positive, np.float32([1, -5, 3])) == 2
    assert np.isnan(computed(mean_of_positive, np.float32([-1, -5, -3])))


@pytest.mark.parametrize("is_attention", [False, True])
def test_a_product_over_no_selected_rows_is_zero(is_attention):
    x = tensor("x", 5, 3)
    rows = ops.Gather(x, ops.Reshape(ops.NonZero(ops.ReduceSum(x, [1]) > 0), [-1]), 0)
    scores = ops.MatMul(x, rows, transpose_b=True)
    request = new_request(
        read(model_of([x], (ops.Softmax(scores, axis=-1) if is_attention else scores) @ rows + 1))
    )
    ones = np.ones((5, 3), np.float32)
    assert_close(request.infer([ones])[0], ones * (2 if is_attention else 16))
    assert_close(request.infer([-ones])[0], ones)


def test_an_empty_tensor_keeps_its_open_sizes():
    got = computed(lambda x: ops.Unsqueeze(slice_axis(x, 0, 0, 0), [0]), normal(3, 4), dynamic=True)
    assert got.shape == (1, 0, 4)


def test_the_size_of_a_slice_to_the_end_may_be_doubled_in_32_bits():
    def build(x):
        return ops.Broadcast(0.0, cast(shape_of(slice_axis(x, 0, 0, step=2)), types.i32) * 2)

    assert computed(build, normal(5), dynamic=True).shape == (6,)
