"""--input and --output: their syntax, and what they do to a graph."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ConversionError, UsageError
from moconv.graph.dims import format_bounds
from moconv.source.selection import parse_ends
from moconv.testing import assert_close, normal, run
from tests.support.onnx_models import convert, model_of, node, port

NAMES = st.text(r"ab/:.,[]{} é", min_size=1).map(str.strip).filter(bool)
SIZES = st.lists(st.sampled_from(["0", "7", "?", "1..8", "..4", "2.."]), max_size=4)


def escaped(name):
    return "".join("\\" + char if char in ",[{" else char for char in name)


@given(st.lists(st.tuples(NAMES, st.none() | SIZES), min_size=1), st.sampled_from([",", ", "]))
def test_what_is_written_is_parsed(items, comma):
    text = comma.join(
        escaped(name) + ("" if sizes is None else f"[{comma.join(sizes)}]") for name, sizes in items
    )
    parsed = [
        (p.name, None if p.shape is None else list(map(format_bounds, p.shape)))
        for p in parse_ends(text).inputs
    ]
    assert parsed == items
    assert parse_ends(output=comma.join(escaped(name) for name, _ in items)).outputs == [
        name for name, _ in items
    ]


@pytest.mark.parametrize(
    "text",
    ["x[1,3", "x[a]", "x[8..1]", "x[-2]", "x[1,,2]", "x[1]y", "x,,y", "x{float}", f"x[{2**63}]"],
)
def test_malformed_inputs(text):
    with pytest.raises(UsageError):
        parse_ends(text)


A, B = normal(2, 4), normal(2, 4, seed=1)


def chain():
    """a -> tanh -> t -> split -> left, right -> product -> y, and b -> unknown -> u -> neg -> z."""
    nodes = [
        node("Tanh", ["a"], ["t"]),
        node("Split", ["t"], ["left", "right"], axis=1, num_outputs=2),
        node("Mul", ["left", "right"], ["y"]),
        node("Unknown", ["b"], ["u"], domain="vendor"),
        node("Neg", ["u"], ["z"]),
    ]
    return model_of(nodes, {"a": A, "b": B}, ["y", "z"])


def ports(ports):
    return [f"{port.name}:{port.describe()}" for port in ports]


def test_outputs_cut_away_what_they_do_not_need():
    model, ir = convert(chain(), output="right,t")
    assert ports(model.inputs + model.outputs) == ["a:f32[2,4]", "right:f32[2,2]", "t:f32[2,4]"]
    assert_close(run(ir, {"a": A})[0], np.tanh(A)[:, 2:])


def test_a_cut_input_is_typed_by_its_ancestors_under_the_given_shapes():
    model, _ = convert(chain(), input="t,a[1..8,6]", output="y")
    assert ports(model.inputs) == ["a:f32[1..8,6]", "t:f32[1..8,6]"]


def test_one_output_of_a_node_can_be_cut_alone():
    _, ir = convert(chain(), input=["left"], output=["y"])
    assert_close(run(ir, {"a": A, "left": B[:, :2].copy()})[0], B[:, :2] * np.tanh(A)[:, 2:])


def test_behind_an_unknown_operator_the_shape_comes_from_the_user_or_the_file():
    with pytest.raises(ConversionError, match=r"shape of 'u' cannot be inferred.*--input"):
        convert(chain(), input="u")
    assert ports(convert(chain(), input={"u": [None, 3]})[0].inputs) == ["a:f32[2,4]", "u:f32[?,3]"]
    assert ports(convert(chain(), input="u[]{i32}", output="z")[0].inputs) == ["u:i32[]"]
    declared = chain()
    declared.graph.value_info.append(port("u", np.zeros(5, np.int64)))
    assert ports(convert(declared, input="u", output="z")[0].inputs) == ["u:i64[5]"]


def test_shapes_without_names_go_to_the_inputs_in_order():
    model, _ = convert(chain(), input="[?,8],[1]", output="y")
    assert ports(model.inputs + model.outputs) == ["a:f32[?,8]", "b:f32[1]", "y:f32[?,4]"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"output": "rigth"}, "no such tensor. Did you mean 'right'"),
        ({"input": "pixels"}, "The model's own: 'a', 'b'"),
        ({"input": "u[1]", "output": "y"}, "no output depends on"),
        ({"input": "a,a"}, "twice"),
        ({"input": "[1]"}, "a shape for each of 'a', 'b'"),
        ({"signature": "serve"}, "no option 'signature'"),
    ],
)
def test_choices_that_do_not_fit_the_model(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        convert(chain(), **options)
