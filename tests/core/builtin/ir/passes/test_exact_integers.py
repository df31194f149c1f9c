"""Integer ops beyond float32's 24 bits, and results without elements, against numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from moconv import ops
from moconv.graph import types
from moconv.lowerings.basics import cast, sizes
from moconv.testing import assert_close, computed, model_of, normal, read, tensor

LARGEST = 2**31 - 1
TYPES = st.sampled_from(["i4", "i8"])


def spread(seed, *shape):
    """Of every magnitude, and never 0."""
    generator = np.random.default_rng(seed)
    numbers = generator.integers(-LARGEST, LARGEST, shape) >> generator.integers(0, 31, shape)
    return np.where(numbers == 0, 1, numbers)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("op", "formula"),
    [
        (ops.Divide, lambda a, b: (a - np.fmod(a, b)) // b),
        (ops.Mod, np.fmod),
        (ops.FloorMod, np.mod),
    ],
)
def test_division(op, formula, dynamic):
    a, b = spread(0, 300_000), spread(1, 300_000)
    a[::3] = (a // b * b + np.arange(a.size) % 5 - 2).clip(-LARGEST, LARGEST)[::3]
    edges = np.array([LARGEST, -LARGEST, -LARGEST - 1, 2**30, 2**24 + 1, 1, 2, -2, 3])
    a, b = np.r_[a, edges.repeat(9)], np.r_[b, np.tile(edges, 9)]
    assert_close(computed(op, a, b, dynamic=dynamic), formula(a, b))


@given(
    st.sampled_from([(ops.ReduceSum, np.sum), (ops.ReduceMax, np.max), (ops.ReduceMin, np.min)]),
    arrays("i8", (3, 4, 5), elements=st.integers(-(2**25), 2**25) | st.integers(2**25 - 3, 2**25)),
    st.lists(st.integers(0, 2), min_size=1, unique=True),
    st.booleans(),
)
def test_reductions(pair, x, axes, keep):
    got = computed(lambda x: pair[0](x, axes, keep_dims=keep) - 1, x)
    assert_close(got, np.asarray(pair[1](x, tuple(axes), keepdims=keep) - 1))


def test_arithmetic_after_a_reduction_of_small_integers():
    x = normal(3, 4, 5) > 0
    got = computed(lambda x: ops.ReduceSum(cast(x, types.i64), [1]) - 1, x)
    assert_close(got, x.sum(1) - 1)


@pytest.mark.parametrize(("left", "right"), [((2, 3, 4), (4, 5)), ((4,), (2, 4, 3)), ((4,), (4,))])
def test_matrix_products(left, right):
    a, b = spread(0, *left) % 2**24, spread(1, *right) % 16
    assert_close(computed(ops.MatMul, a, b), np.asarray(a @ b))


def test_powers_relu_mean_and_padding():
    base, exponent = (
        np.array([3, -7, 2, 1, -1, -1, 0, 0]),
        np.array([19, 11, 30, 99, 99, 64, 0, 64]),
    )
    assert_close(computed(ops.Power, base, exponent), base**exponent)
    assert_close(computed(ops.Power, base[:5], -exponent[:5]), np.array([0, 0, 0, 1, -1]))
    x = spread(0, 40) // 64
    assert_close(computed(ops.ReLU, x), x.clip(0))
    assert computed(lambda x: ops.ReduceMean(x, [0]), x) == int(x.sum() / 40)
    got = computed(lambda x: ops.Pad(x, [1], [0], 2**30 + 1, pad_mode="constant"), x)
    assert_close(got, np.r_[2**30 + 1, x])


def test_arithmetic_on_sizes_stays_clear_to_the_runtime():
    x = tensor("x", None, 12)
    ir = read(model_of([x], ops.Reshape(x, ops.Concat([-1], sizes(x, [1]) / 3, axis=0))))
    assert ir.output().partial_shape[1] == 4


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("build", "other", "shape"),
    [
        (lambda x, y: ops.Broadcast(x, sizes(y, [0, 1])), np.ones((2, 0)), (2, 0)),
        (lambda x, y: ops.Gather(x, y, 0), np.ones(0, int), (0, 1)),
        (lambda x, y: ops.Select(y > 0, x, 0), np.ones(0), (2, 0)),
    ],
)
def test_empty_results(build, other, shape, dynamic):
    assert computed(build, normal(2, 1), other, dynamic=dynamic).shape == shape


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("build", "formula"),
    [
        (lambda x: ops.Select(~(x < 8), x, 0), lambda x: np.where(x >= 8, x, 0)),
        (lambda x: ops.Select(cast(x, types.f32) > 8, x, 0), lambda x: np.where(x > 8, x, 0)),
        (lambda x: (x % 10) ** (x % 10), lambda x: (x % 10) ** (x % 10)),
        (lambda x: ops.ReduceL1(-x, [0], keep_dims=True), lambda x: x.sum(keepdims=True)),
        (ops.Floor, lambda x: x),
    ],
)
def test_choices_and_other_ops_that_would_go_through_floats(build, formula, dynamic):
    x = np.array([2**24 + 1, 387420489, 5, 9])
    assert_close(computed(build, x, dynamic=dynamic), formula(x))
