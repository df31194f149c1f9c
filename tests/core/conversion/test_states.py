"""`--make-stateful` and `--remove-memory`."""

import numpy as np
import onnx
import pytest

import moconv
from moconv.testing import assert_close, new_request, normal, read
from tests.support.command import moconv_command
from tests.support.onnx_models import parsed
from tests.support.runtime import REGISTRY

RUNNING_SUM = """g (float[N, 3] x, float[N, 3] total, float[T, 3] seen)
    => (float[N, 3] y, float[N, 3] sum, float[U, 3] all, float[3] peak) {
    sum = Add(x, total) y = Tanh(sum) all = Concat<axis=0>(seen, x)
    axes = Constant<value_ints=[0]>() peak = ReduceSum<keepdims=0>(all, axes) }"""
SIZES = "x[2,3],total[2,3]"


@pytest.fixture
def source(tmp_path):
    onnx.save(parsed(RUNNING_SUM), tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


@pytest.mark.parametrize("pairs", ["total->sum,seen->all", {"total": "sum", "seen": "all"}])
def test_a_fixed_state_and_a_growing_one(pairs, source):
    model = moconv.convert(source, input=SIZES, make_stateful=pairs, registry=REGISTRY)
    assert [port.name for port in model.inputs + model.outputs] == ["x", "y", "peak"]
    request, chunks = new_request(read(model)), normal(3, 2, 3)
    assert {state.name for state in request.query_state()} == {"totalsum", "seenall"}
    for _ in range(2):
        for count, chunk in enumerate(chunks, 1):
            results = request.infer([chunk])
            assert_close(results["y"], np.tanh(chunks[:count].sum(0)))
            assert_close(results["peak"], chunks[:count].sum((0, 1)))
        request.reset_state()


@pytest.mark.parametrize("name", ["out.xml", "out.onnx"])
def test_verify_feeds_the_source_its_own_outputs(name, source):
    options = {"input": SIZES, "make_stateful": "total->sum,seen->all", "registry": REGISTRY}
    result = moconv.verify(source, to=source.with_name(name), **options)
    assert result.matches and result.calls == 3, result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--make-stateful total->sum", "its first zeros need a size"),
        ("--make-stateful totl->sum", "no input 'totl'. Did you mean 'total'?"),
        ("--make-stateful total", "Write it as in 'state->next_state'"),
        (f"--input {SIZES} --make-stateful total->peak", "is f32[2,3], but would get f32[3]"),
        (f"--input {SIZES} --output sum --make-stateful total->sum", "without an output"),
        ("--remove-memory", "this one has none"),
        ("--remove-memory --make-stateful total->sum", "would undo"),
    ],
)
def test_what_cannot_be(arguments, message, source):
    result = moconv_command("convert", source, "-o", source.parent, *arguments.split())
    assert result.status and message in result.err, result
