"""Exports a live module. Only here is torch imported, and its user has done so already."""

from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import torch

from moconv import ConversionError, UsageError
from moconv.graph import Range
from moconv.source import Port


def export(
    model: object,
    folder: Path,
    inputs: Sequence[Port],
    example_input: Any = None,
    dynamic_shapes: Any = None,
) -> Path | None:
    path = folder / f"{type(model).__name__}.pt2"
    if isinstance(model, torch.nn.Module):
        model = _exported(model, inputs, example_input, dynamic_shapes)
    if not isinstance(model, torch.export.ExportedProgram):
        return None
    torch.export.save(model, path)
    return path


def _exported(module: Any, inputs: Sequence[Port], example: Any, dynamic_shapes: Any) -> Any:
    if example is None:
        raise UsageError("a live module needs example_input, such as torch.zeros(2, 3, 224, 224)")
    if isinstance(example, Mapping):
        arguments, keywords = (), dict(example)
    else:
        arguments, keywords = (
            tuple(example) if isinstance(example, tuple | list) else (example,),
            {},
        )
    if dynamic_shapes is None and any(port.shape for port in inputs):
        named = dict(zip(signature(module.forward).parameters, arguments, strict=False)) | keywords
        dynamic_shapes = torch.export.ShapesCollection()
        for port, positional in zip(inputs, (*arguments, *keywords.values()), strict=False):
            x = named.get(port.name) if port.name else positional
            if isinstance(x, torch.Tensor):
                dynamic_shapes[x] = _open_axes(port, x.shape)
    try:
        return torch.export.export(module, arguments, keywords, dynamic_shapes=dynamic_shapes)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise ConversionError(
            f"torch.export fails: {cause}", advice="Its traceback tells where."
        ) from error


def _open_axes(port: Port, example: Sequence[int]) -> dict[int, Any]:
    pairs = enumerate(zip(port.shape or (), example, strict=False))
    return {
        axis: torch.export.Dim.AUTO
        for axis, (dim, size) in pairs
        if isinstance(dim, Range) or dim != size
    }
