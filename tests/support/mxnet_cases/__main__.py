"""`python -m tests.support.mxnet_cases FOLDER GROUP [ARGUMENT ...]` writes a group's cases."""

import os
import sys
from importlib import import_module
from pathlib import Path

import mxnet as mx
import numpy as np


def draw(rng, name, shape):
    """Values that keep the activations of a deep network finite and alive."""
    if name.endswith("gamma"):
        return rng.uniform(0.4, 0.9, shape)
    if name.endswith("_var"):
        return rng.uniform(0.7, 1.3, shape)
    if name.endswith("weight"):
        return rng.normal(0, np.sqrt(1.5 / np.prod(shape[1:])), shape)
    return rng.normal(0, 0.2, shape)


def write(folder, outputs, inputs):
    """An input is an array, or a shape to fill at random. Other variables are parameters."""
    rng = np.random.RandomState(0)
    symbol = mx.sym.Group(
        [
            output.as_nd_ndarray() if hasattr(output, "as_nd_ndarray") else output
            for output in outputs
        ]
    )
    feed = {
        name: np.float32(rng.normal(size=x) if isinstance(x, tuple) else x)
        for name, x in inputs.items()
    }
    executor = symbol.simple_bind(mx.cpu(), "null", **{name: x.shape for name, x in feed.items()})
    stored = {}
    for kind, variables in (("arg", executor.arg_dict), ("aux", executor.aux_dict)):
        for name, array in variables.items():
            array[:] = feed[name] if name in feed else draw(rng, name, array.shape)
            if name not in feed and not name.endswith("label"):
                stored[f"{kind}:{name}"] = array
    results = [y.asnumpy() for y in executor.forward(is_train=False)]
    folder.mkdir(parents=True)
    symbol.save(str(folder / "net-symbol.json"))
    mx.nd.save(str(folder / "net-0000.params"), stored)
    np.savez(folder / "inputs.npz", **feed)
    np.savez(folder / "outputs.npz", **dict(zip(symbol.list_outputs(), results, strict=True)))


os.environ.update(MXNET_SUBGRAPH_BACKEND="NONE", MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0")
root, group, *arguments = sys.argv[1:]
for name, outputs, inputs in import_module(f"{__package__}.{group}").cases(*arguments):
    write(Path(root) / name, outputs, inputs)
