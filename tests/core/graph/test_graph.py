"""Building, folding, following computed shapes, and the text dump."""

from textwrap import dedent

import numpy as np
import pytest

from moconv import ConversionError, ops
from moconv.graph import FileRange, Graph, Range, SourceFile, Tensor, constant, dump, types
from moconv.lowerings.basics import full, require, size, vector
from moconv.lowerings.control import conditional
from moconv.testing import assert_close, model_of, normal, read, reshaped, run, tensor

FOLDING = [op for op in ops.STANDARD if op.evaluate and op.elementwise]
FOLDING = [op for op in FOLDING if op not in (ops.Clamp, ops.Convert, ops.Select)]


@pytest.mark.parametrize("op", FOLDING, ids=lambda op: op.name)
def test_folding_equals_the_runtime(op):
    a, b = np.array([7, -7, 7, -7, 2.5, 0, 3]), np.array([2, 2, -2, -2, 1, 3, 3])
    for_integers = op in (ops.Divide, ops.Mod, ops.FloorMod, ops.Abs, ops.Sign)
    dtypes = ["?"] if op.name.startswith("Logical") else ["f4", "i8"][: 1 + for_integers]
    if op.name.startswith("Bitwise"):
        dtypes, b = ["i4"], np.abs(b)
    for dtype in dtypes:
        feed = dict(
            list({"a": a.astype(dtype), "b": b.astype(dtype)}.items())[
                : op.rule.__code__.co_argcount
            ]
        )
        inputs = [tensor(name, 7, type=types.type_of(x)) for name, x in feed.items()]
        (computed,) = run(read(model_of(inputs, op(*inputs))), feed)
        assert_close(op(*feed.values()).array("it"), computed)


def test_python_numbers_take_the_other_operands_type():
    y = 2 * tensor("x", 3, type=types.f16)
    assert [value.type for value in y.producer.inputs] == [types.f16, types.f16]


def test_types_are_never_promoted():
    with pytest.raises(ConversionError, match="f32 and i32"):
        tensor("a", 1) + tensor("b", 1, type=types.i32)


def test_folding_does_not_enlarge_data():
    assert full([4, 4], 1, types.f32).tensor
    terabyte = full([2**19, 2**19], 1, types.f32)
    assert terabyte.producer.op is ops.Broadcast
    assert (terabyte + 1).producer.op is ops.Add


def test_dequantization_never_folds():
    assert ops.Convert(np.int8([1, 2]), destination_type=types.f32).producer


def test_a_large_weight_stays_in_its_file(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(normal(200, 200).tobytes())
    stored = FileRange(SourceFile(path), 0, 160_000)
    weight = constant(Tensor(types.f32, (200, 200), stored))
    assert ops.Reshape(weight, [2, -1]).tensor.data is stored
    assert ops.Transpose(weight, [1, 0]).producer


def test_a_computed_shape_keeps_what_is_known_of_it():
    x = tensor("x", Range(name="batch"), Range(1, 8), 12)
    y = ops.Reshape(x, vector(size(x, 0), size(x, 1), -1, size(x, 2) / 3))
    assert y.describe() == "f32[batch,1..8,3,4]"


def test_two_sizes_of_one_name_are_not_taken_for_equal():
    a, b = tensor("a", Range(name="n"), 4), tensor("b", Range(name="n"))
    assert ops.Reshape(a, vector(size(b, 0), -1)).describe() == "f32[n,?]"


def test_a_known_size_is_still_computed():
    x = tensor("x", 2, 6)
    y = ops.Reshape(x, vector(size(x, 0) * 2, -1))
    assert y.shape == (4, 3)
    feed = {"x": normal(5, 6)}
    assert_close(run(reshaped(read(model_of([x], y)), feed), feed)[0], feed["x"].reshape(10, 3))


@pytest.mark.parametrize("declared", [2, None])
def test_a_pinned_size_fails_loudly(declared):
    x = tensor("x", declared, 3)
    ir = read(model_of([x], require(x, ops.Equal(size(x, 0), 2)) + 1))
    assert_close(run(ir, {"x": normal(2, 3)})[0], normal(2, 3) + 1)
    feed = {"x": normal(4, 3)}
    with pytest.raises(RuntimeError, match=r"VariadicSplit|check of"):
        run(reshaped(ir, feed) if declared else ir, feed)


def test_depth_meets_no_recursion_limit():
    y = x = tensor("x", 1)
    for _ in range(5000):
        y = ops.Transpose(ops.Unsqueeze(ops.Squeeze(y, [0]), [0]), [0])
    graph = Graph([x], [y])
    assert len(graph.substitute({graph.nodes[0].outputs[0]: ops.Reshape(x, [])}).nodes) == 15_000


def test_the_dump_shows_bodies():
    x, flag = tensor("x", None, 3), tensor("flag", type=types.boolean)
    (y,) = conditional(
        flag, [x * [1, 2, 3]], lambda x: [ops.Softmax(x, axis=1)], lambda x: [x @ normal(3, 3)]
    )
    assert dump(Graph([x, flag], [y], ["y"])) == dedent("""\
        graph(%x: f32[?,3], %flag: boolean[]):
          %0: f32[?,3] = Multiply(%x, [1.0, 2.0, 3.0])
          %1: f32[?,3] = If(%flag, %0)
            then_body(%0: f32[?,3]):
              %1: f32[?,3] = Softmax(%0, axis=1)
              return %1
            else_body(%0: f32[?,3]):
              %1: f32[?,3] = MatMul(%0, <f32[3,3]>)
              return %1
          return y=%1""")
