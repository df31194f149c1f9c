"""Checks the IR of some ops against the same ops in onnxruntime, which fuses nothing."""

import tempfile
from pathlib import Path

import numpy as np
import onnx

from moconv.graph import types
from moconv.testing import assert_close, model_of, new_request, normal, read, tensor
from tests.support.onnx_models import by_onnxruntime


def model_on(build, arrays, open_axes=()):
    inputs = [
        tensor(
            f"x{at}",
            *(None if axis in open_axes else size for axis, size in enumerate(x.shape)),
            type=types.type_of(x),
        )
        for at, x in enumerate(arrays)
    ]
    return model_of(inputs, build(*inputs))


def check_ops(build, *inputs, open_axes=()):
    """An input is an array, or the shape of a random one."""
    arrays = [
        x if isinstance(x, np.ndarray) else normal(*x, seed=at) for at, x in enumerate(inputs)
    ]
    model, feed = model_on(build, arrays, open_axes), {f"x{at}": x for at, x in enumerate(arrays)}
    with tempfile.TemporaryDirectory() as folder:
        wanted = by_onnxruntime(onnx.load(model.save(Path(folder, "model.onnx"))[0]), feed)
    results = new_request(read(model)).infer(feed)
    for port, want in zip(model.outputs, wanted, strict=True):
        assert_close(results[port.name], want)
