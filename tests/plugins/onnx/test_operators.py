"""What ONNX's node tests leave out: older opsets, other sizes, and the idioms of exporters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moconv
from moconv.testing import normal, reshaped, run
from tests.support.onnx_models import (
    Fed,
    by_onnxruntime,
    check,
    convert,
    graph_of,
    model_of,
    node,
    one_node,
)

X, OTHER = normal(2, 3, 4, 4), normal(3, 3, 6, 4)
PER_CHANNEL = [normal(3, seed=1), normal(3, seed=2), normal(3, seed=3), abs(normal(3))]


@pytest.mark.parametrize("dynamic", [(), ("x0",)], ids=["static", "dynamic"])
@pytest.mark.parametrize(
    ("operator", "opset", "operands", "attributes"),
    [
        ("ArgMax", 13, [], {"axis": 2, "select_last_index": 1}),
        ("BatchNormalization", 7, PER_CHANNEL, {"spatial": 1}),
        ("Clip", 10, [], {"min": -0.5}),
        ("Dropout", 7, [], {}),
        ("Flatten", 13, [], {"axis": -1}),
        ("GatherElements", 13, [np.array([[[[-1, 0]]], [[[1, -2]]]])], {"axis": 3}),
        ("GatherND", 13, [[[-1, -1, -2], [0, 1, 2]]], {}),
        ("GroupNormalization", 21, PER_CHANNEL[:2], {"num_groups": 3}),
        ("Hardmax", 11, [], {"axis": 2}),
        ("InstanceNormalization", 21, PER_CHANNEL[:2], {}),
        ("LRN", 13, [], {"size": 3, "bias": 2.5, "alpha": 0.5}),
        ("LogSoftmax", 11, [], {}),
        ("Pad", 10, [], {"pads": [0, 0, 1, -1, 0, 0, 2, 1], "value": 3.0}),
        ("Pad", 19, [[5, -1, 2, 3], None, [-2, 3]], {"mode": "wrap"}),
        ("PRelu", 16, [normal(4)], {}),
        ("PRelu", 16, [normal(3, 1, 1)], {}),
        ("ReduceLogSumExp", 11, [], {"axes": [0, -1], "keepdims": 0}),
        ("ReduceMean", 11, [], {}),
        ("ReduceMean", 18, [[0, 0, -3]], {}),
        ("ScatterND", 16, [[[-1, -2, -1]], normal(1, 4)], {}),
        ("Slice", 9, [], {"starts": [1, -3], "ends": [2**63 - 1, -1], "axes": [0, 2]}),
        ("Slice", 13, [[-1], [-(2**63)], [2], [-2]], {}),
        ("Softmax", 11, [], {}),
        ("Split", 11, [], {"axis": 1, "split": [1, 2], "outputs": 2}),
        ("Split", 18, [], {"axis": 0, "num_outputs": 2, "outputs": 2}),
        ("TopK", 9, [], {"k": 2, "axis": 2, "outputs": 2}),
        ("Trilu", 14, [np.array(-1)], {}),
        ("Unsqueeze", 11, [], {"axes": [-1, 0]}),
    ],
)
def test_at_two_sizes(operator, opset, operands, attributes, dynamic):
    proto, feed = one_node(operator, X, *operands, opset=opset, dynamic=dynamic, **attributes)
    check(proto, feed, {"x0": OTHER})


def test_a_slope_that_is_larger_than_the_input():
    check(*one_node("PRelu", normal(3, 1), normal(2, 3, 4), opset=16))


def test_opset_6_aligns_the_second_operand_at_an_axis():
    b = normal(4)
    proto, feed = one_node("Sub", X, b, opset=6, broadcast=1, axis=2)
    newer, _ = one_node("Sub", X, b[:, None])
    check(proto, feed, oracle=lambda _, feed: by_onnxruntime(newer, feed))


@pytest.mark.parametrize("operator", ["Div", "Mod", "Pow", "Max"])
def test_integers(operator):
    a, b = np.array([7, -7, 7, -7, 0, 41, 10]), np.array([2, 2, -2, -2, 3, 1, 3])
    check(*one_node(operator, a, Fed(abs(b) if operator == "Pow" else b)))


@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
def test_ties_go_to_the_first_index(operator):
    check(*one_node(operator, normal(7, 300).round().clip(-1, 1), axis=1))


@given(
    st.sampled_from(["LSTM", "GRU"]),
    st.sampled_from(["forward", "reverse", "bidirectional"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([3, 70]),
)
def test_recurrent_layers(operator, direction, has_lengths, flag, hidden):
    count, rows = 1 + (direction == "bidirectional"), hidden * (4 if operator == "LSTM" else 3)
    weights = normal(count, rows, 5), normal(count, rows, hidden) / hidden, normal(count, 2 * rows)
    proto, feed = one_node(
        operator, normal(6, 2, 5), *weights, Fed(np.int32([6, 3])) if has_lengths else None,
        outputs=2 + (operator == "LSTM"), hidden_size=hidden, direction=direction,
        dynamic=() if has_lengths else ("x0",),
        **({"linear_before_reset": int(flag)} if operator == "GRU" else {}),
    )  # fmt: skip
    check(proto, feed, *([] if has_lengths else [{"x0": normal(4, 3, 5)}]))


@given(st.booleans(), st.sampled_from([None, "?", "f4"]), st.sampled_from([1, 2, 4]), st.booleans())
def test_attention_with_a_cache(is_causal, mask_type, shared_heads, dynamic):
    def feed(length, past):
        mask = (normal(length, past + length) > -1) | np.eye(length, past + length, dtype=bool)
        new, old = (2, shared_heads, length, 8), (2, shared_heads, past, 8)
        arrays = [normal(2, 4, length, 8), normal(*new), normal(*new, seed=1)]
        arrays += [mask_type and mask.astype(mask_type), normal(*old, seed=2), normal(*old, seed=3)]
        return {f"x{at}": x for at, x in enumerate(arrays) if x is not None}

    first = feed(3, 2)
    operands = [Fed(first[name]) if name in first else None for name in map("x{}".format, range(6))]
    proto, _ = one_node(
        "Attention",
        *operands,
        opset=23,
        outputs=3,
        is_causal=int(is_causal),
        dynamic=first if dynamic else (),
    )
    check(proto, first, feed(1, 5))


@given(st.integers(0, 99), st.sampled_from([0, 0.25, 0.5, 1]), st.integers(0, 1))
def test_non_max_suppression(seed, overlap, centred):
    """Boxes on a coarse grid, so that overlaps often equal the threshold."""
    random = np.random.default_rng(seed)
    corners, extents = random.integers(0, 3, (2, 12, 2)), random.choice([1, 2], (2, 12, 2))
    boxes = np.dstack([corners, extents if centred else corners + extents]).astype(np.float32)
    limits = [2**63 - 1], np.float32([overlap]), np.float32([-0.5])
    check(
        *one_node(
            "NonMaxSuppression",
            boxes,
            Fed(normal(2, 3, 12, seed=seed)),
            *limits,
            center_point_box=centred,
        )
    )


@pytest.mark.parametrize("mode", ["half_pixel", "output_half_pixel"])
def test_roi_align_of_boxes_that_are_empty_or_reach_outside(mode):
    boxes = np.float32([[0, 0, 0, 0], [1, 1, 3, 1], [-3, -2, 9, 2], [1, 0.5, 2, 3]])
    check(
        *one_node(
            "RoiAlign",
            X,
            Fed(boxes),
            [0, 1, 0, 1],
            output_height=2,
            coordinate_transformation_mode=mode,
        )
    )


def test_the_norm_of_integers_is_truncated():
    check(*one_node("ReduceL2", np.int32([[2, 2], [3, 4]]), [1]))


@pytest.mark.parametrize(
    ("operator", "operands", "opset"),
    [
        ("Conv", [normal(2, 3, 3, 3), normal(2)], 21),
        ("ConvTranspose", [normal(3, 2, 3, 3), normal(2)], 21),
        ("DeformConv", [normal(2, 3, 3, 3), normal(2, 18, 2, 2)], 21),
        ("Upsample", [np.float32([1, 1, 2, 2])], 9),
        ("Resize", [None, None, [2, 3, 8, 8]], 21),
    ],
)
def test_an_unknown_shape_stays_unknown_until_saving_asks_for_it(
    tmp_path, operator, operands, opset
):
    proto, _ = one_node(operator, X, *operands, opset=opset)
    proto.graph.input[0].type.tensor_type.ClearField("shape")
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
    model = moconv.convert(tmp_path / "m.onnx")
    assert model.outputs[0].shape is None
    with pytest.raises(moconv.ConversionError, match="the input 'x0' has no shape"):
        model.save(tmp_path)


def test_random_nodes_draw_their_own_normal_numbers():
    nodes = [node("RandomNormalLike", ["x"], [name], mean=3.0, scale=2.0) for name in "ab"]
    feed = {"x": normal(200, 500)}
    a, b = run(convert(model_of(nodes, feed, "ab", dynamic="x"))[1], feed)
    assert a.shape == (200, 500)
    np.testing.assert_allclose(
        [a.mean(), a.std(), np.mean(abs(a - 3) < 2)], [3, 2, 0.683], atol=0.02
    )
    assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.02


def branches(then, otherwise):
    return {
        f"{side}_branch": graph_of(nodes, outputs=nodes[-1].output)
        for side, nodes in (("then", then), ("else", otherwise))
    }


def test_nested_ifs_read_outer_tensors():
    inner = branches([node("MatMul", ["t", "w"], ["a"])], [node("Identity", ["x"], ["b"])])
    outer = branches(
        [node("If", ["q"], ["c"], **inner)], [node("Concat", ["w", "t"], ["d"], axis=0)]
    )
    nodes = [node("Tanh", ["x"], ["t"]), node("If", ["p"], ["y"], **outer)]
    feeds = [
        {"x": normal(2, 30), "p": np.array([p]), "q": np.array(q)}
        for p in (True, False)
        for q in (True, False)
    ]
    check(model_of(nodes, feeds[0], constants={"w": normal(30, 30)}), *feeds)


def if_axis_1_has_size_1(then):
    nodes = [
        node("Shape", ["x"], ["size"], start=1, end=2),
        node("Equal", ["size", "one"], ["is_one"]),
        node("If", ["is_one"], ["y"], **branches([then], [node("Identity", ["x"], ["kept"])])),
    ]
    return model_of(nodes, {"x": normal(2, 1, 3)}, constants={"one": [1]})


def test_an_if_on_a_size_follows_reshaping():
    check(
        if_axis_1_has_size_1(node("Neg", ["x"], ["a"])),
        {"x": normal(2, 1, 3)},
        {"x": normal(2, 4, 3)},
    )


@pytest.mark.parametrize(
    "proto",
    [
        if_axis_1_has_size_1(node("Squeeze", ["x", "one"], ["a"])),
        model_of([node("Squeeze", ["x"], ["y"])], {"x": normal(2, 1, 3)}),
    ],
    ids=["If", "Squeeze"],
)
def test_a_rank_that_hangs_on_a_size_pins_that_size(proto):
    check(proto, {"x": normal(2, 1, 3)}, {"x": normal(5, 1, 4)})
    other = {"x": normal(1, 4, 3)}
    with pytest.raises(RuntimeError):
        reshaped(convert(proto)[1], other)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "complaint"),
    [
        ("Relu", [], {"alpha": 1.0}, "the attribute 'alpha' is not supported"),
        ("Relu", [X], {}, "2 inputs, but at most 1"),
        ("Add", [normal(5)], {}, r"\[2,3,4,4\] and \[5\] do not broadcast"),
        ("Reshape", [[7, -1]], {}, "numbers of elements differ"),
        ("Gather", [[3]], {}, "index 3 is outside"),
        ("Transpose", [], {"perm": [0, 0, 1, 2]}, "not an order"),
        ("Cast", [], {"to": 8}, "data type 8"),
        ("Dropout", [np.float32(0.5), True], {}, "training mode"),
    ],
)
def test_errors_name_the_node_and_show_its_inputs(operator, operands, attributes, complaint):
    proto, _ = one_node(operator, X, *operands, **attributes)
    expected = (
        rf"model.onnx: node 'subject' \({operator}\): .*{complaint}.*\n  input 'x0': f32\[2,3,4,4\]"
    )
    with pytest.raises(moconv.ConversionError, match=expected):
        convert(proto)
