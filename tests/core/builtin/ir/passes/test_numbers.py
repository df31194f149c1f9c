"""Numbers that the runtime cannot hold, and checks that have to show."""

import operator
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import moconv
from moconv import ConversionError, ops
from moconv.graph import types
from moconv.lowerings.basics import cast, require, size
from moconv.lowerings.loops import scan
from moconv.testing import assert_close, check_conversion, computed, model_of, normal, read, tensor
from tests.support.against_onnx import model_on
from tests.support.onnx_models import convert, parsed
from tests.support.runtime import CORE

TWO_THREADS = {"INFERENCE_NUM_THREADS": 2, "INFERENCE_PRECISION_HINT": "f32"}


@pytest.mark.parametrize(
    ("formula", "fitting", "too_large"),
    [
        (lambda x: (x * 1000003 + 12345) % 1000, 2000, 50000),
        (lambda x: x * x, 46000, 47000),
        (lambda x: x**3, -1280, -1300),
        (lambda x: x * 1000 + x * 1001, 10**6, 11 * 10**5),
        (lambda x: x @ x, 30000, 33000),
    ],
)
@pytest.mark.parametrize("as_floats", [False, True])
def test_a_64_bit_product_is_right_or_fails(formula, fitting, too_large, as_floats):
    def build(x):
        return cast(formula(x), types.f32) if as_floats else formula(x)

    good, bad = (np.array([x, x]) for x in (fitting, too_large))
    model = CORE.compile_model(read(model_on(build, [good])), "CPU", TWO_THREADS)
    assert_close(model([good])[0], np.asarray(formula(good), "f4" if as_floats else "i8"))
    with pytest.raises(RuntimeError):
        model([bad])


def test_products_with_masks_or_of_sizes_are_not_checked():
    def build(x):
        return x * cast(x > 0, types.i64) + size(x, 0) * 3

    ir = read(model_on(build, [np.arange(4)], open_axes=[0]))
    assert "VariadicSplit" not in {op.type_info.name for op in ir.get_ops()}


def widening(formula, tmp_path):
    text = f"""g (float[3, 64] x) => (float[3, ?] y) {{
        wide = Cast<to=11>(x) two = Constant<value=double {{2}}>() axes = Constant<value_ints=[1]>()
        result = {formula} y = Cast<to=1>(result) }}"""
    (path := tmp_path / "net.onnx").write_bytes(parsed(text).SerializeToString())
    return path


def test_a_sum_in_float64_is_refused_unless_the_user_accepts_float32(tmp_path):
    path, x = widening("ReduceSum(wide, axes)", tmp_path), normal(3, 64)
    with pytest.raises(ConversionError, match=r"'result'.*--float64-as-float32"):
        moconv.convert(path).save(tmp_path)
    moconv.convert(path).save(tmp_path / "kept.onnx")
    check_conversion(path, [x], [x.sum(1, keepdims=True)], float64_as_float32=True)


def test_float64_that_gains_nothing_is_converted(tmp_path):
    x = normal(3, 64)
    check_conversion(widening("Add(wide, two)", tmp_path), [x], [x + 2])
    check_conversion(widening("Mul(wide, wide)", tmp_path), [x], [x * x])


@pytest.mark.parametrize(("type", "dtype"), [(types.f16, "f2"), (types.bf16, ml_dtypes.bfloat16)])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_cast_to_16_bits_and_back_rounds(type, dtype, dynamic):
    """At every 16-bit number, at each tie between two, and next to both."""
    with np.errstate(all="ignore"):
        grid = np.arange(2**15, dtype=np.uint16).view(dtype).astype(np.float32)
        x = np.r_[grid, grid[:-1] / 2 + grid[1:] / 2, np.float32([65520, 1e38])]
        x = np.r_[x, np.nextafter(x, np.float32(0)), np.nextafter(x, np.float32(np.inf))]
        x = np.r_[x, -x][np.tile(~((x > 0) & (x < 2.0**-119)), 2)]
        want = x.astype(dtype).astype(np.float32)
    got = computed(lambda x: cast(ops.Reshape(cast(x, type), [-1]), types.f32), x, dynamic=dynamic)
    np.testing.assert_array_equal(got, want)


def in_a_loop(x):
    return scan(lambda carried, rows, _: ([], [ops.ReLU(rows[0])]), [], [x])[1][0]


@pytest.mark.parametrize(
    ("build", "formula"),
    [
        (ops.ReLU, lambda x: np.maximum(x, 0)),
        (in_a_loop, lambda x: np.maximum(x, 0)),
        (lambda x: ops.Clamp(x, min=0.0, max=6.0), lambda x: x.clip(0, 6)),
        (lambda x: ops.Minimum(ops.Exp(x), 2), lambda x: np.minimum(np.exp(x), 2)),
        (lambda x: ops.ReduceMax(x, [-1]), lambda x: x.max(-1)),
        (lambda x: ops.MaxPool(x, kernel=(4,))[0], lambda x: x.max(-1, keepdims=True)),
    ],
)
@pytest.mark.parametrize("is_nan", [ops.IsNaN, lambda y: ~ops.Equal(y, y)])
def test_a_test_for_nan_gets_the_nan(build, formula, is_nan):
    x = normal(2, 3, 4)
    x[0, 1, 0] = x[1, 2, 3] = np.nan
    got = computed(lambda x: ops.Select(is_nan(y := build(x)), -1, y), x)
    assert_close(got, np.nan_to_num(formula(x), nan=-1))


@pytest.mark.parametrize("compare", [operator.gt, operator.ge, operator.lt, operator.le])
def test_no_comparison_with_nan_holds(compare):
    x = np.array([np.nan, 1, 0, -1], np.float32)
    np.testing.assert_array_equal(computed(lambda x: compare(x, 0), x), compare(x, 0))
    np.testing.assert_array_equal(computed(lambda x: compare(x * 0, x), x), compare(x * 0, x))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("type", [types.f32, types.i32])
def test_a_condition_on_no_elements_holds(type, dynamic):
    def build(x, empty):
        return cast(require(x, empty > 0), type)

    assert computed(build, np.ones(2, np.float32), normal(0, 2), dynamic=dynamic).tolist() == [1, 1]


ON_ONE_THREAD = """
import os, sys, numpy as np, openvino
for path in sys.argv[1:]:
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    request = globals()[path] = model.create_infer_request()
    for sign in (1, -1, 1):
        results = request.infer([np.full((3, 2), sign, "f")]).to_tuple()
        assert all(np.isnan(y).all() if sign < 0 else np.isfinite(y).all() for y in results), path
os._exit(0)
"""


def test_a_failed_check_raises_or_on_one_thread_gives_nan(tmp_path):
    """In a process of its own, since the runtime runs a swallowed call again with the next."""

    def build(x):
        y = require(x, x > 0) @ normal(2, 2)
        return [ops.Tile(y, [2, 2]), ops.ReduceSum(y, [0, 1]), y]

    x, paths = np.ones((3, 2), np.float32), []
    for count in (1, 3):
        for axes in ((), (0,)):
            model = model_on(lambda x, count=count: build(x)[:count], [x], axes)
            paths.append(model.save(tmp_path / f"{len(paths)}.xml")[0])
            compiled = CORE.compile_model(paths[-1], "CPU", TWO_THREADS)
            assert_close(compiled([x])[0], np.tile(x @ normal(2, 2), [2, 2]))
            with pytest.raises(RuntimeError):
                compiled([-x])
    subprocess.run([sys.executable, "-c", ON_ONE_THREAD, *paths], check=True)


@pytest.mark.parametrize("declared", [None, 4])
def test_a_call_after_a_failed_check_has_its_own_shape(declared):
    x = tensor("x", declared, 2)
    ir = read(model_of([x], require(x, x > 0) * 2))
    ir.reshape([-1, 2])
    request, good = (
        CORE.compile_model(ir, "CPU", TWO_THREADS).create_infer_request(),
        abs(normal(3, 2)),
    )
    for _ in range(2):
        assert_close(request.infer([good])[0], good * 2)
        with pytest.raises(RuntimeError):
            request.infer([-good[:1]])


def test_an_input_that_is_also_an_output_keeps_its_name():
    model = parsed("""g (float[1] x, int64[2] n) => (float[1] x, float[2] y) {
        m = Mul(n, n) c = Cast<to=1>(m) a = Sin(c) w = Constant<value=float[2, 2] {1, 2, 3, 4}>()
        y = MatMul(a, w) }""")
    ir = convert(model)[1]
    assert [port.get_names() for port in (*ir.inputs, *ir.outputs)] == [{x} for x in "xnxy"]


def test_a_failed_check_raises_when_the_output_is_empty():
    model = model_on(lambda x: require(-x, size(x, 0) > 0), [normal(2, 2)], open_axes=[0])
    with pytest.raises(RuntimeError):
        CORE.compile_model(read(model), "CPU", TWO_THREADS)([normal(0, 2)])


def test_a_row_outside_a_table_is_nan():
    table = normal(5, 3)
    got = computed(lambda ids: ops.Gather(table, ids, 0), np.array([[4, 5], [-5, -6]]))
    assert_close(got[:, 0], table[[4, -5]])
    assert np.isnan(got[:, 1]).all()
