"""The passes that cancel Transposes, fold them into MatMuls, and merge Interpolates."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ops
from moconv.graph import Graph, constant
from moconv.lowerings.basics import pad_axis, shape_of, sizes, slice_axis
from moconv.testing import assert_close, model_of, normal, read, reshaped, run, tensor
from tests.support.runtime import CORE


def counts(graph):
    return Counter(node.op.name for node in graph.nodes)


def compared(inputs, outputs, *feeds):
    """The op counts before and after the passes, which must not change a result at any size."""
    model, plain = model_of(inputs, outputs), model_of(inputs, inputs[0] * 2)
    plain.graph = Graph(inputs, outputs, model.graph.output_names)
    for feed in feeds:
        results = (run(reshaped(read(x), feed), feed) for x in (model, plain))
        for got, want in zip(*results, strict=True):
            assert_close(got, want)
    return counts(plain.graph), counts(model.graph)


AXES = st.integers(-4, 3)
STEPS = [
    lambda x, y, axis: ops.Tanh(x),
    lambda x, y, axis: x + ops.ReduceMean(y, [0, 1, 2, 3], keep_dims=True),
    lambda x, y, axis: x * ops.ReduceMax(x, [0, 1, 2]) - ops.ReduceSum(x, [0]),
    lambda x, y, axis: x - ops.ReduceSum(x, [axis], keep_dims=True),
    lambda x, y, axis: ops.Unsqueeze(ops.ReduceSum(x, [axis]), [0]),
    lambda x, y, axis: ops.Unsqueeze(ops.Gather(x, -1, axis), [1]),
    lambda x, y, axis: ops.Gather(x, [0, -1, 0], axis),
    lambda x, y, axis: ops.Concat(x, -x, axis=axis),
    lambda x, y, axis: (
        ops.Split(ops.Tile(x, [2, 2, 2, 2]), axis, num_splits=2)[1] if axis == 1 else x
    ),
    lambda x, y, axis: slice_axis(pad_axis(x, axis, 1, 2, 0.5), axis, 0, ops.END, 2),
    lambda x, y, axis: ops.Softmax(x, axis=axis) + ops.CumSum(x, axis),
    lambda x, y, axis: ops.PReLU(x, [0.1]),
    lambda x, y, axis: ops.Reshape(x, ops.Gather(shape_of(x), [3, 1, 2, 0], 0)),
    lambda x, y, axis: x * ops.Reshape(ops.ReduceMean(x, [0, 1, 2]), [1, 1, 1, -1]),
]
ORDERS = st.sampled_from([(0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 3, 1), (0, 3, 1, 2), (2, 1, 0, 3)])


@given(
    st.lists(st.tuples(st.sampled_from(STEPS), AXES) | ORDERS, min_size=3, max_size=12), st.data()
)
def test_any_graph_keeps_its_results_and_gains_no_transposes(steps, data):
    values = [tensor("x", 2, 3, 4, 5)]
    for step in steps:
        x, y = values[-1], data.draw(st.sampled_from(values))
        values.append(ops.Transpose(x, step) if len(step) == 4 else step[0](x, y, step[1]))
    outputs = [ops.Abs(values[-1]), -data.draw(st.sampled_from(values))]
    before, after = compared(
        values[:1], outputs, {"x": normal(2, 3, 4, 5)}, {"x": normal(3, 5, 2, 4)}
    )
    assert after["Transpose"] <= before["Transpose"]


def test_a_size_of_one_is_not_taken_for_granted():
    x = tensor("x", 1, 3, 1, 1)
    _, after = compared([x], [ops.Transpose(x, [0, 2, 3, 1])], {"x": normal(2, 3, 4, 5)})
    assert after["Transpose"] == 1


def test_a_large_weight_is_transposed_as_it_is_written():
    x, weights = tensor("x", 1, 100, 4, 4), normal(3, 3, 100, 50)
    model = model_of([x], ops.Convolution(x, ops.Transpose(weights, [3, 2, 0, 1])))
    assert list(counts(model.graph)) == ["Convolution"]
    for options in ({}, {"compress_to_fp16": True}):
        (stored,) = (
            op for op in read(model, **options).get_ops() if op.get_type_name() == "Constant"
        )
        assert_close(stored.data, weights.transpose(3, 2, 0, 1).astype(stored.data.dtype), 0)


@pytest.mark.parametrize("flags", [(False, False), (True, False), (True, True)])
def test_transposes_beside_a_matmul_become_its_flags(flags):
    a, b, swap = tensor("a", 2, 3, 3), tensor("b", 2, 3, 3), [0, 2, 1]
    product = ops.MatMul(
        ops.Transpose(a, swap), ops.Transpose(b, swap), transpose_a=flags[0], transpose_b=flags[1]
    )
    feed = {"a": normal(2, 3, 3), "b": normal(2, 3, 3, seed=1)}
    assert list(compared([a, b], [ops.Transpose(product, swap)], feed)[1]) == ["MatMul"]
    assert (
        compared([a, b], [ops.Transpose(a, [1, 0, 2]) @ ops.Gather(b, 0, 0)], feed)[1]["Transpose"]
        == 1
    )


@pytest.mark.parametrize(
    "shape", [(200,), (3, 200), (None, 3, 200), (2, None, 3, 200), (2, 2, 2, 3, 200)]
)
@pytest.mark.parametrize(
    "weights", [lambda w: constant(w), lambda w: ops.Transpose(w.T.copy(), [1, 0])]
)
def test_constant_weights_make_a_fully_connected(shape, weights):
    x, w = tensor("x", *shape), normal(200, 120)
    model = model_of([x], x @ weights(w))
    layers = CORE.compile_model(read(model), "CPU").get_runtime_model().get_ops()
    assert "FullyConnected" in [layer.get_rt_info()["layerType"].astype(str) for layer in layers]
    data = normal(*(dim or 2 for dim in shape))
    assert_close(run(read(model), [data])[0], data @ w)


def stretched(x, axis, factor, mode="nearest"):
    return ops.Interpolate(
        x, sizes(x, [axis]) * factor, [axis], mode=mode, shape_calculation_mode="sizes"
    )


@pytest.mark.parametrize("mode", ["nearest", "linear_onnx"])
@pytest.mark.parametrize("size", [3, None])
def test_interpolates_on_different_axes_become_one(mode, size):
    x = tensor("x", 1, 2, size, size, size)
    y = stretched(stretched(stretched(x, 4, 2, mode), 2, 3, mode), 3, 2, mode)
    y.name = "resized"
    assert compared([x], [-y], {"x": normal(1, 2, 3, 4, 5)})[1]["Interpolate"] == 1
    assert model_of([x], -y).graph.nodes_by_op["Interpolate"][0].outputs[0].name == "resized"


def test_other_interpolates_stay_apart():
    x = tensor("x", 1, 2, 3, 4)
    first = stretched(x, 2, 2)
    for outputs in (
        [stretched(first, 2, 3)],
        [stretched(first, 3, 2, "cubic")],
        [stretched(first, 3, 2), first],
    ):
        assert compared([x], outputs, {"x": normal(1, 2, 3, 4)})[1]["Interpolate"] == 2
