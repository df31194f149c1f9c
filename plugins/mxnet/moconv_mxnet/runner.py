"""Runs a model in MXNet for `moconv verify`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import mxnet as mx

_NUMPY_SHAPES = (0xF993FACA).to_bytes(4, "little")


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    files: list[str],
) -> dict[str, Any]:
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"  # fusing would hide inner tensors
    symbol_file, *parameter_files = files
    for file in parameter_files:
        with Path(file).open("rb") as stream:
            mx.set_np_shape(stream.read(28).endswith(_NUMPY_SHAPES))
    inner = _cut(Path(symbol_file).read_text("utf-8-sig"), inputs).get_internals()
    listed = inner.list_outputs()
    names = [name for name in outputs if name in listed]
    symbol = mx.sym.Group([inner[listed.index(name)] for name in names])
    stored = {
        key[4:] if key.startswith(("arg:", "aux:")) else key: array
        for file in parameter_files
        for key, array in dict(mx.nd.load(file)).items()
    }
    feed = {_node_of(name): mx.nd.array(x, dtype=x.dtype) for name, x in inputs.items()}
    arrays = {name: x for name, x in {**stored, **feed}.items() if name in symbol.list_inputs()}
    executor = symbol.simple_bind(
        mx.cpu(),
        "null",
        type_dict={name: x.dtype for name, x in arrays.items() if name in feed},
        **{name: x.shape for name, x in arrays.items()},
    )
    for name, array in {**executor.arg_dict, **executor.aux_dict}.items():
        array[:] = arrays[name].astype(array.dtype) if name in arrays else 0
    results = executor.forward(is_train=False)
    return {name: results[at].asnumpy() for at, name in enumerate(names)}


def _node_of(name: str) -> str:
    return name[: -len("_output")] if name.endswith("_output") else name


def _cut(text: str, inputs: dict[str, Any]) -> Any:
    """A node whose output is fed becomes a variable."""
    graph, fed = json.loads(text), set(map(_node_of, inputs))
    graph.pop("node_row_ptr", None)
    for at, node in enumerate(graph["nodes"]):
        if node["name"] in fed:
            graph["nodes"][at] = {"op": "null", "name": node["name"], "inputs": []}
    graph["arg_nodes"] = [at for at, node in enumerate(graph["nodes"]) if node["op"] == "null"]
    return mx.sym.load_json(json.dumps(graph))
