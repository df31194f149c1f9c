"""ONNX's own node tests, for every operator that has an extractor."""

import warnings

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import moconv
from moconv_onnx.extractors import ALL
from moconv_onnx.tensors import ELEMENT_TYPES
from tests.support.onnx_models import convert
from tests.support.runtime import assert_close, assert_predicted, run

OPERATORS = {extractor.operator for extractor in ALL if "Random" not in extractor.operator}
TYPES = {code for code, type in ELEMENT_TYPES.items() if type.numpy}

REFUSED = (
    "batchnorm_epsilon_training", "batchnorm_example_training", "gridsample_volumetric",
    "lstm_with_peepholes", "maxpool_with_argmax_2d_precomputed_strides", "roialign_mode_max",
    "scatter_elements_mean", "scatternd_add", "scatternd_batched_token_add", "scatternd_max",
    "scatternd_mean", "scatternd_min", "scatternd_multiply", "training_dropout",
)  # fmt: skip
RUNTIME_LIMITS = {
    "float64 infinities become finite": (
        "cast_double_to_float", "cast_float16_to_double", "cast_float_to_double",
        "castlike_double_to_float", "castlike_float16_to_double", "castlike_float_to_double",
        "logsoftmax_tied_maxima",
    ),
    "a remainder by infinity is NaN": (
        "mod_float_edge_cases_fmod_0_float16", "mod_float_edge_cases_fmod_0_float32",
        "mod_float_edge_cases_fmod_0_float64",
    ),
    "the runtime ends the process": ("constant_pad_negative_pads", "tril_zero", "triu_zero"),
    "onnxruntime and PyTorch disagree with this case": (
        "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_true",
    ),
}  # fmt: skip


def cases():
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        tests = collect_testcases(None)
    for test in tests:
        graph, name = test.model.graph, test.name.removeprefix("test_").lower()
        ports = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
        operators = {node.domain + node.op_type for node in graph.node}
        if "expanded" not in name and ports <= TYPES and operators <= OPERATORS:
            reasons = [reason for reason, names in RUNTIME_LIMITS.items() if name in names]
            yield pytest.param(name, test, id=name, marks=list(map(pytest.mark.skip, reasons)))


def as_array(x):
    return numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x)


@pytest.mark.parametrize(("name", "test"), list(cases()))
def test_node(name, test):
    (inputs, outputs), graph = test.data_sets[0], test.model.graph
    feed = {port.name: as_array(x) for port, x in zip(graph.input, inputs, strict=True)}
    if "axes" in feed:  # as in real models; the rank of the result hangs on them
        graph.initializer.append(numpy_helper.from_array(feed.pop("axes"), "axes"))
    if name.startswith(REFUSED):
        with pytest.raises(moconv.ConversionError, match=r"node '.*' \(\w+\)"):
            convert(test.model)
        return
    model, ir = convert(test.model)
    results = run(ir, feed)
    assert_predicted(model, results)
    for got, want in zip(results, map(as_array, outputs), strict=True):
        assert_close(got, want, 4e-3 if want.dtype == np.float16 else 2e-4)
