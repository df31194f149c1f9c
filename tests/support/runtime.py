"""Runs converted models in the real OpenVINO runtime."""

import tempfile

import numpy as np
import openvino as ov

import moconv
from moconv.graph import Graph, Range, Value, types
from moconv.graph.dims import bounds
from moconv.model import Model
from moconv.pass_runner import Passes

CORE = ov.Core()
REGISTRY = moconv.Registry()
_CONFIG = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def tensor(name, *shape, type=types.f32):
    """A graph input. None is a size that is not known."""
    return Value(type, tuple(Range() if dim is None else dim for dim in shape), name)


def model_of(inputs, outputs):
    """A hand-built graph as a model, after the passes. Its outputs are y0, y1, ..."""
    outputs = [outputs] if isinstance(outputs, Value) else outputs
    graph = Graph(inputs, outputs, [f"y{at}" for at in range(len(outputs))])
    passes = Passes(REGISTRY, "")
    return Model(passes.run(graph, None, {}), REGISTRY, passes)


def read(model, **options):
    """The model as OpenVINO reads it from the saved files."""
    with tempfile.TemporaryDirectory() as folder:
        xml, weights = model.save(folder, **options)
        return CORE.read_model(xml.read_bytes(), weights.read_bytes())


def new_request(ir):
    return CORE.compile_model(ir, "CPU", _CONFIG).create_infer_request()


def run(ir, feed):
    return list(new_request(ir).infer(feed).to_tuple())


def computed(build, *arrays, dynamic=False):
    """What the runtime gives for the ops that a function builds."""
    feed = {f"x{at}": x for at, x in enumerate(arrays)}
    inputs = [
        tensor(name, *([None] * x.ndim if dynamic else x.shape), type=types.type_of(x))
        for name, x in feed.items()
    ]
    return run(read(model_of(inputs, build(*inputs))), feed)[0]


def reshaped(ir, feed):
    ir = ir.clone()
    ir.reshape({name: list(x.shape) for name, x in feed.items()})
    return ir


def assert_close(got, want, tolerance=2e-4, least=1e-6):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    finite = np.abs(want[np.isfinite(want)].astype(np.float64))
    floor = tolerance * (finite.mean() if finite.size else 0) + least
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=floor)


def assert_predicted(model, results):
    """What inference promised holds for what was computed."""
    for port, result in zip(model.outputs, results, strict=True):
        assert port.type.numpy == result.dtype
        for dim, size in zip(port.shape, result.shape, strict=True):
            assert bounds(dim)[0] <= size <= bounds(dim)[1], (port, result.shape)
