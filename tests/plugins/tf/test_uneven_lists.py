"""Lists whose items differ in shape, in TF1's frames and in TF2's functions."""

from contextlib import suppress

import numpy as np
import openvino
import pytest
import tensorflow as tf

import moconv
from moconv.testing import normal
from tests.support.onnx_output import session_of
from tests.support.tf_models import Frozen

pytestmark = pytest.mark.parametrize("old", [True, False], ids=["tf1", "tf2"])

X, W = normal(7, 4), normal(4, 4) / 2


def new_list(size=0, shape=None):
    return tf.TensorArray(
        tf.float32, size, True, clear_after_read=False, infer_shape=False, element_shape=shape
    )


def filled(n, item, items):
    step = lambda i, items: (i + 1, items.write(i, item(i)))  # noqa: E731
    return tf.while_loop(lambda i, _: i < n, step, (0, items))[1]


def for_each_count(function, old, counts=(3, 1, 7, 2)):
    for dynamic in ((), (0,)):
        model = Frozen(function, X, np.int32(3), v1_control_flow=old, dynamic=dynamic)
        for count in counts:
            model.check(X, np.int32(count))
    return model


@pytest.mark.parametrize("shape", [None, (None, 4)])
@pytest.mark.parametrize(
    "rows",
    [
        lambda x, i: x[: 2 * i],
        lambda x, i: x[i:] @ W,
        lambda x, i: tf.boolean_mask(x, x[:, i % 4] > tf.cast(i % 3, tf.float32)),
    ],
    ids=["growing", "shrinking", "by the data"],
)
def test_concatenated(rows, shape, old):
    def function(x, n):
        items = filled(n, lambda i: rows(x, i), new_list(shape=shape))
        return items.concat(), items.size()

    assert for_each_count(function, old).model.outputs[0].shape[1] == 4


def test_as_onnx(old, tmp_path):
    function = lambda x, n: filled(n, lambda i: x[:i], new_list()).concat()  # noqa: E731
    graph = Frozen(function, X, np.int32(3), v1_control_flow=old).definition
    model = moconv.convert(tf.io.write_graph(graph, str(tmp_path), "model.pbtxt"), output="y0")
    (got,) = session_of(model.save(tmp_path / "m.onnx")[0]).run(
        None, {"x0:0": X, "x1:0": np.array(3, np.int32)}
    )
    np.testing.assert_array_equal(got, X[[0, 0, 1]])


def test_a_loop_that_writes_nothing(old):
    def function(x, n):
        return filled(n, lambda i: x[i:], new_list(shape=(None, 4))).concat()

    for_each_count(function, old, counts=(0, 2, 0))


def test_read_inside_and_behind_the_loop(old):
    def function(x, n):
        def step(i, items):
            last = items.read(i - 1)
            return i + 1, items.write(i, tf.concat([last, last[:1] * 2], 0)[:, i % 2 :])

        items = tf.while_loop(lambda i, _: i <= n, step, (1, new_list().write(0, x)))[1]
        return items.read(n), items.read(0), items.gather([n, n])

    for_each_count(function, old, counts=(3, 1, 5))


@pytest.mark.parametrize("shape", [None, (None, 4)])
@pytest.mark.parametrize("side", [True, False])
def test_written_in_one_branch(side, shape, old):
    def function(x, n):
        def step(i, items):
            write, skip = lambda: items.write(i // 2, x[i:]), lambda: items
            if side:
                return i + 1, tf.cond(tf.equal(i % 2, 0), write, skip)
            return i + 1, tf.cond(tf.equal(i % 2, 1), skip, write)

        return tf.while_loop(lambda i, _: i < n, step, (0, new_list(shape=shape)))[1].concat()

    for_each_count(function, old)


def test_filled_by_nested_loops_and_read_by_another(old):
    def function(x, n):
        def outer(i, items):
            inner = lambda j, items: (j + 1, items.write(2 * i + j, x[j : i + 2]))  # noqa: E731
            return i + 1, tf.while_loop(lambda j, _: j < 2, inner, (0, items))[1]

        items = tf.while_loop(lambda i, _: i < n, outer, (0, new_list()))[1]
        add = lambda i, total: (i + 1, total + tf.reduce_mean(items.read(i)))  # noqa: E731
        return items.concat(), tf.while_loop(lambda i, _: i < n, add, (0, 0.0))[1]

    for_each_count(function, old)


def test_without_a_loop(old):
    def function(x):
        items = new_list().write(1, x[:2]).write(0, x).write(2, x[3:4])
        if not old:  # TF2 holds a list to the shape of what is scattered into it
            return items.concat(), items.read(1)
        scattered = (
            new_list(4).scatter([2, 0], tf.stack([x, -x])).scatter([1], x[None]).write(3, x[:1])
        )
        unstacked = new_list().unstack(x[None]).write(1, x[:2])
        return items.concat(), items.read(1), scattered.concat(), unstacked.concat()

    Frozen(function, X, v1_control_flow=old).check()
    Frozen(function, X, v1_control_flow=old, dynamic=[0]).check()


def test_even_items_are_not_copied_at_each_step(old):
    def function(x, n):
        return filled(n, lambda i: x * tf.cast(i, tf.float32), new_list(n)).concat()

    assert "ScatterNDUpdate" not in for_each_count(function, old).ops


@pytest.mark.parametrize(
    "join",
    [
        lambda x, n: filled(n, lambda i: x[: 1 + 3 * i], new_list(n)).stack(),
        lambda x, n: filled(n, lambda i: x[4 * i :], new_list(n)).stack(),
        lambda x, n: filled(n, lambda i: x[:, i:], new_list(n)).concat(),
    ],
)
def test_joining_what_does_not_fit_fails_as_in_tensorflow(join, old):
    model = Frozen(join, X, np.int32(1), v1_control_flow=old).check()
    feed = {"x0:0": X, "x1:0": np.array(3, np.int32)}
    with pytest.raises(tf.errors.InvalidArgumentError):
        model.session.run(model.outputs, feed)
    with pytest.raises(RuntimeError):
        openvino.compile_model(model.ir, "CPU", {"INFERENCE_NUM_THREADS": 2})(feed)
    on_one_thread = openvino.compile_model(model.ir, "CPU", {"INFERENCE_NUM_THREADS": 1})
    assert np.isfinite(on_one_thread(feed | {"x1:0": np.array(1, np.int32)})[0]).all()
    with suppress(RuntimeError):  # it may swallow the failure, but must not give the last result
        assert np.isnan(on_one_thread(feed)[0]).all()


@pytest.mark.parametrize("shape", [None, (None, None, None, 3)])
def test_the_channels_stay_known_for_what_follows(shape, old):
    def function(x, n):
        items = filled(n, lambda i: x[i:, :, i:], new_list(shape=shape))
        batches = filled(n, lambda i: x[i:], new_list(shape=shape))
        return [
            tf.nn.max_pool2d(tf.nn.conv2d(y, normal(2, 2, 3, 4), 1, "SAME"), 2, 1, "VALID")
            for y in (items.read(n - 1), batches.concat())
        ]

    images = normal(5, 4, 6, 3)
    Frozen(function, images, np.int32(3), v1_control_flow=old).check().check(images, np.int32(1))


def test_stacking_results_whose_sizes_the_data_decides(old):
    def function(x):
        def best(row):
            kept = tf.boolean_mask(row, row >= tf.reduce_max(row))
            return kept, kept > 0, tf.boolean_mask(row, row > 9)

        return tf.map_fn(best, x, fn_output_signature=(tf.float32, tf.bool, tf.float32))

    Frozen(function, X, v1_control_flow=old, dynamic=[0]).check().check(X[:2])
