"""Runs a model for `moconv verify`: in Caffe, or else in OpenCV, which knows the SSD fork."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

_OF_THE_FORK = ("DetectionOutput", "Normalize", "Permute", "PriorBox")


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    files: list[str],
) -> dict[str, Any]:
    text = Path(files[0]).read_text("utf-8")
    is_plain = not any(f'"{name}"' in text for name in _OF_THE_FORK)
    return (_in_caffe if is_plain and find_spec("caffe") else _in_opencv)(files, inputs, outputs)


def _in_caffe(files: list[str], inputs: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
    import caffe

    net = caffe.Net(*files, caffe.TEST)
    if inner := set(inputs) - set(net.inputs):
        raise ValueError(f"it cannot start at {sorted(inner)}. Verify without that --input")
    for name, x in inputs.items():
        net.blobs[name].reshape(*x.shape)
        net.blobs[name].data[...] = x
    net.reshape()
    results = {}
    for layer in net._layer_names:
        net.forward(start=layer, end=layer)
        for top in net.top_names[layer]:
            results[top] = results[f"{top}#{layer}"] = net.blobs[top].data.copy()
    return results


def _in_opencv(files: list[str], inputs: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
    """It names outputs after layers, so it gives only those blobs that have their layer's name."""
    import cv2

    net = cv2.dnn.readNetFromCaffe(*files)
    net.enableFusion(False)
    for name, x in inputs.items():
        net.setInput(x, name)
    names = [name for name in net.getUnconnectedOutLayersNames() if name in outputs]
    return {name: net.forward(name).copy() for name in names}
