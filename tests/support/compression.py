"""Runs models whose weights are compressed."""

import numpy as np
import onnxruntime

from moconv.builtin.ir.runner import EXACT
from tests.support.runtime import CORE

SETTINGS = {"exact": EXACT, "float32": {"INFERENCE_PRECISION_HINT": "f32"}, "default": {}}


def distance(got, want):
    """Relative, by the norm."""
    got, want = np.asarray(got, np.float64), np.asarray(want, np.float64)
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def in_onnxruntime(path, feed, optimized=False):
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, feed)[0]


def compiled_weight_types(path, settings):
    """The types of the large constants that the runtime's kernels read."""
    layers = CORE.compile_model(path, "CPU", settings).get_runtime_model().get_ops()
    users = (x for x in layers if x.rt_info["layerType"].value in ("FullyConnected", "Gather"))
    ports = (port for user in users for port in user.input_values() if port.partial_shape.is_static)
    large = (port for port in ports if np.prod(list(port.shape)) >= 4096)
    return {port.get_element_type().get_type_name() for port in large}
