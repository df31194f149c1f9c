"""The matcher, the driver, and the standard passes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import PluginError, ops
from moconv.graph import Graph, constant, dump, types
from moconv.lowerings.control import conditional
from moconv.plugin import Constant, Pattern, op_replacement
from moconv.testing import assert_close, model_of, normal, read, run, tensor

X, OTHER = tensor("x", 2, 3), tensor("other", 2, 3)
SWISH = Pattern(ops.Multiply, "x", Pattern(ops.Sigmoid, "x", name="gate"))


def match(pattern, *outputs):
    return pattern.match(outputs[0].producer, Graph([X, OTHER], outputs))


def op_names(graph):
    return [node.op.name for body in graph.with_bodies() for node in body.nodes]


def test_a_commutative_op_matches_in_either_order():
    gate = ops.Sigmoid(X)
    assert match(SWISH, X * gate) == match(SWISH, gate * X) == {"x": X, "gate": gate}
    assert match(Pattern(ops.Divide, "x", Pattern(ops.Sigmoid, "x")), gate / X) is None


def test_a_repeated_name_is_one_value():
    assert match(SWISH, OTHER * ops.Sigmoid(X)) is None


def test_an_inner_value_with_another_use_matches_only_if_shared():
    gate = ops.Sigmoid(X)
    assert match(SWISH, X * gate, gate) is None
    assert match(Pattern(ops.Multiply, "x", Pattern(ops.Sigmoid, "x", shared=True)), X * gate, gate)


def test_a_constant_name_binds_only_constants():
    pattern = Pattern(ops.Add, Constant("c"), "x")
    assert match(pattern, X + 1)["x"] is X
    assert match(pattern, X + OTHER) is None


@op_replacement("negate-by-product", ops.Negative)
def negate_by_product(node):
    return node.inputs[0] * -1


def test_a_replacement_reaches_bodies_and_leaves_the_old_graph_alone():
    flag = tensor("flag", type=types.boolean)
    graph = Graph([X, flag], conditional(flag, [-X], lambda x: [-x], lambda x: [x + 1]))
    before = dump(graph)
    rewritten = negate_by_product.apply(graph)
    assert op_names(rewritten) == ["Multiply", "If", "Multiply", "Add"]
    assert dump(graph) == before
    ir = read(model_of(rewritten.inputs, rewritten.outputs))
    assert_close(run(ir, {"x": normal(2, 3), "flag": np.array(True)})[0], normal(2, 3))


def test_a_replacement_inherits_the_name_and_the_origin():
    y = -X
    y.name, y.producer.origin = "minus", "source node"
    (new,) = negate_by_product.apply(Graph([X], [y])).outputs
    assert (new.name, new.producer.origin) == ("minus", "source node")


def test_what_a_replacement_makes_constant_is_folded():
    to_ones = op_replacement("ones", ops.Sign)(lambda node: constant(np.ones((2, 3), "f4")))
    assert op_names(to_ones.apply(Graph([X], [X * (ops.Sign(X) + 1)]))) == ["Multiply"]


@pytest.mark.parametrize(
    ("rewrite", "complaint"),
    [
        (lambda node: -node.inputs[0], "keeps rewriting its own results"),
        (lambda node: node.inputs[0] > 0, r"turns f32\[2,3\] .* into boolean\[2,3\]"),
        (lambda node: ops.Reshape(node.inputs[0], [3, 2]), r"into f32\[3,2\]"),
        (lambda node: node.outputs[0] + 0, "reads the value that it replaces"),
    ],
)
def test_a_faulty_replacement_is_reported(rewrite, complaint):
    with pytest.raises(PluginError, match=complaint):
        op_replacement("faulty", ops.Negative)(rewrite).apply(Graph([X], [-X]))


@given(
    st.lists(
        st.permutations(range(3)).filter(lambda order: order != [0, 1, 2]), min_size=2, max_size=9
    )
)
def test_transposes_in_a_row_become_at_most_one(orders):
    y = x = tensor("x", 2, 3, 4)
    expected = normal(2, 3, 4)
    for order in orders:
        y, expected = ops.Transpose(y, order), expected.transpose(order)
    model = model_of([x], ops.Abs(y))
    assert op_names(model.graph) == ["Transpose"] * (expected.shape != (2, 3, 4)) + ["Abs"]
    assert_close(run(read(model), {"x": normal(2, 3, 4)})[0], abs(expected))
