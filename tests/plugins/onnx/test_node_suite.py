"""ONNX's own node tests, for every model with plain numeric tensors at its ends.

A listed case must fail in the listed way, so a fix has to take it off the list.
"""

import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import moconv
from moconv.testing import assert_close, assert_predicted, run
from moconv_onnx.files.tensors import ELEMENT_TYPES
from tests.support.onnx_models import convert
from tests.support.onnx_output import in_onnxruntime
from tests.support.runtime import REGISTRY

TYPES = {code for code, type in ELEMENT_TYPES.items() if type.numpy}
FAILURES = tomllib.loads(Path(__file__).with_name("node_suite_failures.toml").read_text("utf-8"))
WIDENED = FAILURES["widened_to_float64"]
REFUSED, DIFFERENT, NOT_IN_ONNXRUNTIME = (
    {name: reason for reason, names in FAILURES[kind].items() for name in names}
    for kind in ("refused", "different", "as_onnx")
)


def collect():
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    for test in tests:
        graph, name = test.model.graph, test.name.removeprefix("test_").lower()
        ports = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
        operators = " ".join(node.domain + node.op_type for node in graph.node) + name
        if ports <= TYPES and not any(x in operators for x in ("training", "Random", "Bernoulli")):
            yield name, test


CASES = dict(collect())


def as_array(x):
    return numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x)


def compare_ir(name):
    model, ir = convert(CASES[name].model, float64_as_float32=name in WIDENED)
    compare(CASES[name], model, lambda feed: run(ir, feed))


def compare(test, model, infer):
    for inputs, outputs in test.data_sets:
        feed = {
            port.name: as_array(x) for port, x in zip(test.model.graph.input, inputs, strict=True)
        }
        results = infer(feed)
        assert_predicted(model, results)
        for got, want in zip(results, map(as_array, outputs), strict=True):
            assert_close(got, want, 4e-3 if want.dtype == np.float16 else 2e-4, least=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_node(name):
    if name in REFUSED:
        with pytest.raises(moconv.ConversionError, match=REFUSED[name]):
            convert(CASES[name].model)
    elif name in DIFFERENT:
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            compare_ir(name)
    else:
        compare_ir(name)


@pytest.mark.parametrize("name", WIDENED)
def test_a_sum_in_float64_needs_the_flag(name):
    with pytest.raises(moconv.ConversionError, match="--float64-as-float32"):
        convert(CASES[name].model)


@pytest.mark.parametrize("name", sorted(CASES.keys() - REFUSED.keys()))
def test_node_written_as_onnx(name, tmp_path):
    (tmp_path / "source.onnx").write_bytes(CASES[name].model.SerializeToString())
    model = moconv.convert(tmp_path / "source.onnx", registry=REGISTRY)
    if name in NOT_IN_ONNXRUNTIME:
        with pytest.raises(Exception, match=NOT_IN_ONNXRUNTIME[name]):
            compare(CASES[name], model, in_onnxruntime(model, tmp_path))
    else:
        compare(CASES[name], model, in_onnxruntime(model, tmp_path))


def test_the_list_of_failures_only_shrinks():
    assert len(CASES) == 1949 and {*REFUSED, *DIFFERENT} <= CASES.keys()
    assert len(REFUSED) <= 40 and len(DIFFERENT) <= 21 and len(NOT_IN_ONNXRUNTIME) <= 6
