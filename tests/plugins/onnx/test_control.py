"""Loops, scans, sequences and local functions, against onnxruntime."""

import numpy as np
import onnx
import openvino
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from moconv import ConversionError
from moconv.testing import assert_close, normal, run
from tests.support.onnx_models import by_onnxruntime, check, convert, model_of, node, parsed


def rows(*counts):
    return [{"x": normal(count, 3)} for count in counts]


@pytest.mark.parametrize("declared", ["N", "4"])
@pytest.mark.parametrize("trips", ["n", "fewer", "largest"])
def test_a_loop_stops_by_its_count_or_its_condition(declared, trips):
    text = f"""g (float[{declared},3] x) => (float[?,3] last, float[?,3] every)
    <int64 zero = {{0}}, int64 three = {{3}}, int64 largest = {{9223372036854775807}}> {{
        shape = Shape(x)  n = Gather(shape, zero)  fewer = Sub(n, three)  go = Less(zero, n)
        last, every = Loop({trips}, go, x) <body = b (int64 i, bool c, float[?,3] s)
            => (bool more, float[?,3] t, float[3] row) <int64 one = {{1}}> {{
            row = Gather(x, i)  next = Add(i, one)  more = Less(next, n)
            twice = Concat<axis = 0>(s, x)  t = Mul(twice, row)
        }}>
    }}"""
    check(parsed(text), *rows(4, 1, 3, 6))


SQUEEZED_IF_SINGLE = """g (float[N,3,T] x) => (float[?,?] y)
<int64[1] last = {-1}, int64[1] one = {1}> {
    shape = Shape(x)  length = Gather(shape, last)  single = Equal(length, one)
    rows = If(single) <
        then_branch = a () => (float[N,3] u) { u = Squeeze(x, last) },
        else_branch = b () => (float[N,3,T] v) { v = Identity(x) }>
    %s
}"""


def test_of_two_ranks_the_one_that_fits_its_reader_is_taken():
    model = parsed(SQUEEZED_IF_SINGLE % "y = Transpose<perm = [1, 0]>(rows)")
    ir, feed = convert(model)[1], {"x": normal(5, 3, 1)}
    assert_close(run(ir, feed)[0], by_onnxruntime(model, feed)[0])
    with pytest.raises(RuntimeError):
        run(ir, {"x": normal(5, 3, 2)})


def test_two_ranks_that_both_fit_are_refused():
    with pytest.raises(ConversionError, match="number of axes"):
        convert(parsed(SQUEEZED_IF_SINGLE % "y = Flatten<axis = -1>(rows)"))


@pytest.mark.parametrize("fitting", ["then", "else"])
def test_a_branch_that_does_not_fit_fails_only_when_it_is_taken(fitting):
    other = {"then": "else", "else": "then"}[fitting]
    model = parsed(f"""g (float[2,3] x, bool c) => (float[2,3] y) {{
        y = If(c) <{fitting}_branch = a () => (float[2,3] u) {{ u = Neg(x) }},
            {other}_branch = b () => (float[2,3] v) {{ v = MatMul(x, x) }}>
    }}""")
    ir, x = convert(model)[1], normal(2, 3)
    assert_close(run(ir, {"x": x, "c": np.array(fitting == "then")})[0], -x)
    with pytest.raises(RuntimeError):
        run(ir, {"x": x, "c": np.array(fitting != "then")})


def test_loops_nest_and_branch():
    text = """g (float[N,3] x) => (float[3] y) <int64 zero = {0}, int64 two = {2}, bool go = {1}> {
        shape = Shape(x)  n = Gather(shape, zero)  first = Gather(x, zero)
        y = Loop(n, go, first) <body = outer (int64 i, bool c, float[3] a) => (bool d, float[3] b) {
            d = Identity(c)
            b = Loop(i, go, a) <body = inner (int64 j, bool e, float[3] s) => (bool f, float[3] t) {
                f = Identity(e)  rest = Mod(j, two)  even = Equal(rest, zero)
                t = If(even) <
                    then_branch = p () => (float[3] u) { row = Gather(x, j)  u = Add(s, row) },
                    else_branch = q () => (float[3] v) { v = Tanh(s) }>
            }>
        }>
    }"""
    check(parsed(text), *rows(4, 1, 5))


@given(
    st.lists(st.integers(-2, 1), min_size=2, max_size=2),
    st.lists(st.integers(0, 1), min_size=2, max_size=2),
)
def test_scan_along_any_axis_in_either_direction(axes, directions):
    text = f"""g (float[N,3] x, float[M] s) => (float[?] last, float[?,?] every) {{
        last, every = Scan<num_scan_inputs = 1, scan_input_axes = [{axes[0]}],
            scan_output_axes = [{axes[1]}], scan_input_directions = [{directions[0]}],
            scan_output_directions = [{directions[1]}],
            body = b (float[?] a, float[?] row) => (float[?] next, float[?] out) {{
                sum = Add(a, row)  next = Tanh(sum)  out = Mul(a, s)
            }}>(s, x)
    }}"""
    feeds = [{"x": normal(n, 3), "s": normal(n if axes[0] % 2 else 3)} for n in (4, 1)]
    check(parsed(text), *feeds)


EDITS = st.lists(
    st.tuples(st.sampled_from(["insert", "append", "erase"]), st.integers(-2, 1), st.booleans()),
    max_size=3,
)


@example("ones", [("append", 0, False)], 1)  # the runtime lost the loop's result on a first call
@given(st.sampled_from(["listed", "ones", "twos", "lengths"]), EDITS, st.integers(0, 2))
def test_any_edits_of_a_sequence(start, edits, axis):
    """Positions are constants or inputs, and the items differ in size along the axis."""
    constants = {"twos": np.array(2), "lengths": np.array([1, 2, 1, 3, 2])}
    feed = {"x": normal(*[9 if at == axis else 2 + at for at in range(3)]), "at": np.array(-1)}
    nodes = [
        node("Tanh", ["x"], ["new"]),
        node("SequenceConstruct", ["x", "new", "x", "x", "new"], ["s0"])
        if start == "listed"
        else node("SplitToSequence", ["x", start * (start != "ones")], ["s0"], axis=axis),
    ]
    for step, (edit, position, is_fed) in enumerate(edits):
        (feed if is_fed else constants)[f"p{step}"] = np.array(position)
        inputs = [f"s{step}", *["new"] * (edit != "erase"), *[f"p{step}"] * (edit != "append")]
        operator = "SequenceErase" if edit == "erase" else "SequenceInsert"
        nodes.append(node(operator, inputs, [f"s{step + 1}"]))
    last = f"s{len(edits)}"
    nodes += [
        node("ConcatFromSequence", [last], ["y"], axis=axis),
        node("SequenceAt", [last, "at"], ["item"]),
        node("SequenceLength", [last], ["length"]),
    ]
    model = model_of(nodes, feed, ["y", "item", "length"], constants, dynamic=["x"] * (axis == 1))
    check(model, feed, feed | {"at": np.array(1)})


@pytest.mark.parametrize("join", ["axis = 0", "axis = 0, new_axis = 1", "axis = -1, new_axis = 1"])
def test_a_sequence_crosses_bodies(join):
    text = f"""g (float[N,3] x) => (y)
    <int64 zero = {{0}}, bool go = {{1}}, float least = {{-0.5}}> {{
        parts = SplitToSequence<keepdims = 0>(x)  n = SequenceLength(parts)  none = SequenceEmpty()
        kept = Loop(n, go, none) <body = b (int64 i, bool c, seq(float[3]) s)
            => (bool d, seq(float[3]) t) {{
            d = Identity(c)  row = SequenceAt(parts, i)  low = ReduceMin<keepdims = 0>(row)
            high = Greater(low, least)  first = Equal(i, zero)  keep = Or(high, first)
            t = If(keep) <then_branch = p () => (seq(float[3]) u) {{ u = SequenceInsert(s, row) }},
                          else_branch = q () => (seq(float[3]) v) {{ v = Identity(s) }}>
        }}>
        mapped = SequenceMap<body = m (float[3] a) => (float[3] e) {{ e = Exp(a) }}>(kept)
        y = ConcatFromSequence<{join}>(mapped)
    }}"""
    check(parsed(text), *rows(9, 1, 20))


def test_a_sequence_as_an_output_is_refused():
    with pytest.raises(ConversionError, match=r"node 'y'.*a sequence.*--output"):
        convert(parsed("g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x, x) }"))


FUNCTIONS = """
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Outer <gain: float = 3.0, slope> (x, shift) => (y, unused) {
    k = Constant<value_float: float = @gain>()  t = Mul(x, k)  unused = Neg(t)
    u = local.Inner<slope: float = @slope>(t)  y = Clip(u, shift)
}
<domain: "local", opset_import: ["" : 21]>
Inner <slope> (x) => (y) <bool go> {
    go = Constant<value = bool {1}>()
    y = If(go) <then_branch = p () => (t) { t = LeakyRelu<alpha: float = @slope>(x) },
                else_branch = q () => (t) { t = Neg(x) }>
}"""


def test_functions_take_attributes_defaults_and_omitted_inputs():
    text = """g (float[N,3] x) => (float[N,3] y) <float low = {-0.2}> {
        t, other = local.Outer<slope = 0.5>(x)
        y, last = local.Outer<gain = 2.0, slope = 0.1>(t, low)
    }"""
    check(parsed(text + FUNCTIONS), *rows(4))


@pytest.mark.parametrize(
    ("calls", "last", "message"), [(1, 0, "call themselves"), (2, 41, "more than 1,000,000 nodes")]
)
def test_functions_without_end_are_refused(calls, last, message):
    functions = "".join(
        f'<domain: "local", opset_import: ["local" : 1]> F{at} (x) => (y0) {{'
        + "".join(f" y{call} = local.F{at + 1 if at < 40 else last}(x)" for call in range(calls))
        + "}"
        for at in range(41)
    )
    with pytest.raises(ConversionError, match=message):
        convert(parsed("g (float[2] x) => (y) { y = local.F0(x) }" + functions))


@pytest.mark.parametrize("shape", [(2, 3), (300, 400)])
@pytest.mark.parametrize("indices", [[1, 4], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_stays_small(shape, indices):
    feed = {"x": normal(*shape)}
    model = model_of([node("Add", ["x", "w"], ["y"])], feed)
    values, places = (onnx.numpy_helper.from_array(x, "w") for x in (normal(2), np.array(indices)))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, shape))
    converted, ir = convert(model)
    assert_close(run(ir, feed)[0], by_onnxruntime(model, feed)[0])
    assert all(x.tensor.nbytes < 100 for n in converted.graph.nodes for x in n.inputs if x.tensor)


@pytest.mark.parametrize(
    "repeating",
    [
        """Loop(three, "") <body = b (int64 i, bool c) => (bool d, int64[1,?] found) {
            d = Identity(c)  row = Gather(x, i)  found = NonZero(row) }>""",
        """Scan(x) <num_scan_inputs = 1, body = b (float[500] row) => (int64[1,?] found) {
            found = NonZero(row) }>""",
    ],
    ids=["Loop", "Scan"],
)
def test_stacking_results_of_different_shapes_fails(repeating):
    text = f"g (float[3,500] x) => (int64[?,?,?] y) <int64 three = {{3}}> {{ y = {repeating} }}"
    x = np.eye(3, 500, dtype=np.float32)
    check(parsed(text), {"x": x})
    x[1] = 1
    compiled = openvino.compile_model(convert(parsed(text))[1], "CPU", {"INFERENCE_NUM_THREADS": 2})
    with pytest.raises(RuntimeError):
        compiled(x)


def test_a_constant_that_a_loop_and_a_logical_reduction_share():
    model = parsed("""g (int64 n, bool[?] m) => (int64[1] y, bool[1] z)
        <int64[1] zero = {0}, int64[1] one = {1}> {
        y = Loop(n, "", zero) <body = b (int64 i, bool c, int64[1] s) => (bool d, int64[1] t) {
            d = Identity(c) t = Add(s, one) }>
        z = ReduceMin(m, zero) }""")
    check(model, {"n": np.array(3), "m": np.array([True, False])})
