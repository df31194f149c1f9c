"""Builds small ONNX models, and checks their conversion against onnxruntime."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from openvino import PartialShape

import moconv
from moconv.testing import assert_close, assert_predicted, read, reshaped, run
from tests.support.runtime import REGISTRY

node = helper.make_node
DOMAINS = ("vendor", "com.microsoft")
onnxruntime.set_default_logger_severity(4)


class Fed(NamedTuple):
    """An operand that is an input of the model. All others but the first are constants."""

    array: np.ndarray


def port(name, array, dynamic=False):
    shape = [None] * array.ndim if dynamic else array.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def graph_of(nodes, inputs=(), outputs=("y",), constants=None):
    stored = [numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    return helper.make_graph(nodes, "test", inputs, results, stored)


def model_of(nodes, feed, outputs=("y",), constants=None, opset=21, dynamic=()):
    """`dynamic` names the inputs whose sizes the model leaves open."""
    inputs = [port(name, x, name in dynamic) for name, x in feed.items()]
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(x, 1) for x in DOMAINS)]
    graph = graph_of(nodes, inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def parsed(text):
    """A model from ONNX's text form, which may use functions of the domain `local`."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "local": 1]> {text}')


def one_node(operator, *operands, opset=21, outputs=1, dynamic=(), **attributes):
    """A model of one node, named `subject`, and its feed. The operands are x0, x1, ..."""
    names = ["" if x is None else f"x{at}" for at, x in enumerate(operands)]
    feed, constants = {}, {}
    for name, x in zip(names, operands, strict=True):
        if isinstance(x, Fed) or name == "x0":
            feed[name] = x.array if isinstance(x, Fed) else x
        elif name:
            constants[name] = x
    results = [f"y{at}" for at in range(outputs)]
    subject = node(operator, names, results, name="subject", **attributes)
    return model_of([subject], feed, results, constants, opset, dynamic), feed


def convert(proto, **options):
    """The converted model, and its IR."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(proto, Path(folder, "model.onnx"))
        model = moconv.convert(Path(folder, "model.onnx"), registry=REGISTRY, **options)
        return model, read(model)


def by_onnxruntime(proto, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(_opened(proto).SerializeToString(), options).run(None, feed)


def _opened(proto):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    for info in copy.graph.input:
        info.type.tensor_type.ClearField("shape")
    return copy


def check(proto, feed, *other_feeds, oracle=by_onnxruntime, tolerance=2e-4):
    """The IR agrees with the oracle, also at the other feeds' sizes: as it is, or once reshaped."""
    model, ir = convert(proto)
    for given in (feed, *other_feeds):
        fits = all(
            x.partial_shape.compatible(PartialShape(given[x.any_name].shape)) for x in ir.inputs
        )
        results = run(ir if fits else reshaped(ir, given), given)
        for got, want in zip(results, oracle(proto, given), strict=True):
            assert_close(got, want, tolerance)
        if fits:
            assert_predicted(model, results)
    return model
