"""Branches, loops and lists, in TF1's frames and in TF2's functions."""

import numpy as np
import pytest
import tensorflow as tf

from moconv.testing import normal
from tests.support.tf_models import Frozen, v1

pytestmark = pytest.mark.parametrize("old", [True, False], ids=["tf1", "tf2"])

X, W = normal(3, 4), normal(4, 4) / 2


def for_each_count(function, old, counts=(0, 3, 0, 1, 7)):
    """With fixed and with dynamic shapes, and in one request, since that keeps its buffers."""
    for dynamic in ((), (0,)):
        model = Frozen(function, X, np.int32(3), v1_control_flow=old, dynamic=dynamic)
        for count in counts:
            model.check(X, np.int32(count))
    return model


def test_nested_branches_of_other_shapes(old):
    def function(x, n):
        def inner():
            return tf.cond(n > 5, lambda: (x[:1], tf.constant(1.0)), lambda: (x @ W, x[0, 0]))

        return tf.cond(n > 0, inner, lambda: (tf.tile(x, [2, 1]), -x[1, 1]))

    for_each_count(function, old)


def test_two_conditionals_on_one_predicate(old):
    def function(x, n):
        is_large = n > 2
        y = tf.cond(is_large, lambda: x + 1, lambda: x * 2)
        return tf.cond(is_large, lambda: y @ W, lambda: y - x)

    assert for_each_count(function, old).ops["If"] == 2


def test_a_case_takes_its_last_branch_for_any_other_index(old):
    def function(x, n):
        return tf.switch_case(n, [lambda: x, lambda: x @ W, lambda: x * 3, lambda: -x])

    for_each_count(function, old, counts=(0, 1, 2, 3, 9, -1))


def test_a_default_decides_a_branch_unless_it_is_fed(old):
    def function(x):
        training = v1.placeholder_with_default(False, (), "training")
        return tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x + 1)

    assert "RandomUniform" not in Frozen(function, X, v1_control_flow=old).check().ops
    fed = Frozen(function, X, v1_control_flow=old, input="training")
    assert [port.name for port in fed.model.inputs] == ["x0:0", "training:0"]
    assert fed.ops["If"] == 1


def test_a_loop_that_stops_on_its_data_and_grows(old):
    def function(x, n):
        return tf.while_loop(
            lambda y, total: total < tf.cast(n, tf.float32),
            lambda y, total: (tf.concat([y, y[-1:] @ W], 0), total + tf.abs(y[-1, 0]) + 0.5),
            (x, 0.0),
            shape_invariants=(tf.TensorShape([None, 4]), tf.TensorShape([])),
        )

    for_each_count(function, old)


def test_loops_and_branches_within_each_other(old):
    def function(x, n):
        def step(i, y):
            _, z = tf.while_loop(
                lambda j, z: j < i, lambda j, z: (j + 1, tf.tanh(z @ W) + x), (0, y)
            )
            return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: z, lambda: y - z)

        return tf.cond(n < 7, lambda: tf.while_loop(lambda i, y: i < n, step, (0, x))[1], lambda: x)

    for_each_count(function, old, counts=(4, 0, 1, 7))


def test_variables_that_trade_places(old):
    def function(x, n):
        def step(i, a, b):
            return i + 1, tf.reshape(tf.reshape(b, [-1]) + 1, tf.shape(b)), a

        return tf.while_loop(lambda i, a, b: i < n, step, (0, x, 2 * x))

    for_each_count(function, old)


@pytest.mark.parametrize("dynamic", [(), (0, 1)])
def test_mapping_and_scanning_copy_no_list(old, dynamic):
    def function(x):
        nested = tf.map_fn(lambda row: tf.map_fn(lambda cell: cell * row, row), x)
        return (
            nested,
            tf.scan(lambda total, row: total / 2 + row, x, x[0]),
            tf.foldl(tf.multiply, x),
        )

    model = Frozen(function, X, dynamic=dynamic, v1_control_flow=old).check()
    assert not model.ops.keys() & {"ScatterNDUpdate", "ReduceMax"}  # nor are their items padded
    if dynamic:
        model.check(normal(5, 2)).check(normal(1, 3), reshape=True)


def test_a_list_that_is_longer_than_its_loop(old):
    def function(x, n):
        items = tf.TensorArray(tf.float32, 8, element_shape=(3, 4))
        step = lambda i, items: (i + 1, items.write(i, x * tf.cast(i, tf.float32)))  # noqa: E731
        return tf.while_loop(lambda i, _: i < n, step, (0, items))[1].stack()

    for_each_count(function, old)


def test_a_list_that_is_read_back_and_grows(old):
    def function(x, n):
        def step(i, items):
            return i + 1, items.write(i, items.read(i // 2) @ W)

        items = tf.TensorArray(tf.float32, 1, dynamic_size=True, clear_after_read=False).write(0, x)
        items = tf.while_loop(lambda i, _: i < n, step, (1, items))[1]
        return items.stack(), items.size(), items.concat()

    for_each_count(function, old)


def test_a_list_that_starts_empty_and_is_filled_until_the_data_says(old):
    def function(x, n):
        def step(i, y, items):
            return i + 2, y @ W, items.write(i // 2, y)

        items = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        return tf.while_loop(lambda i, y, _: i * i < n, step, (0, x, items))[2].stack()

    for_each_count(function, old, counts=(1, 30, 5))


def test_a_list_without_a_loop(old):
    def function(x):
        items = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter([2, 0, 1], x)
        return items.write(3, -x[0]).gather([3, 2])

    Frozen(function, X, v1_control_flow=old).check()
