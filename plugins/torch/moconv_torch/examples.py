"""The arguments with which a live module is traced."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from moconv import UsageError
from moconv.graph import Dim, Range, types
from moconv.source import Port

_OPEN_BATCH, _OPEN_SIZE = 2, 224
"""What stands for an open size where there is only a shape. Most image models take the latter."""


class Example(NamedTuple):
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    dynamic_shapes: Any


def example_for(module: Any, inputs: Sequence[Port], given: Any, dynamic_shapes: Any) -> Example:
    parameters = _parameters(module)
    if given is None:
        given = _from_shapes(inputs, parameters)
    given = dict(given) if isinstance(given, Mapping) else given
    given = tree_map_only(np.ndarray, lambda x: torch.from_numpy(x.copy()), given)
    given = tree_map_only(torch.Tensor, torch.Tensor.detach, given)  # one tensor may stand twice
    if isinstance(given, dict):
        arguments, keywords = (), given
    else:
        arguments, keywords = tuple(given) if isinstance(given, tuple | list) else (given,), {}
    if dynamic_shapes is None and any(port.shape for port in inputs):
        named = dict(zip(parameters, arguments, strict=False)) | keywords
        dynamic_shapes = torch.export.ShapesCollection()
        for port, positional in zip(inputs, (*arguments, *keywords.values()), strict=False):
            x = named.get(port.name) if port.name else positional
            if isinstance(x, torch.Tensor):
                dynamic_shapes[x] = _open_axes(port, x.shape)
    return Example(arguments, keywords, dynamic_shapes)


def _parameters(module: Any) -> list[str]:
    if isinstance(module, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        schema = getattr(module, "forward", module).schema
        return [x.name for x in schema.arguments if x.name != "self"]
    return list(signature(module.forward).parameters)


def _from_shapes(inputs: Sequence[Port], parameters: Sequence[str]) -> Any:
    if not inputs or any(port.shape is None for port in inputs):
        raise UsageError(
            "a live module needs example_input, such as torch.zeros(1, 3, 224, 224), or the shape "
            'of each input, such as input="[?,3,224,224]"'
        )
    zeros = [
        np.zeros(
            [_sample(dim, at) for at, dim in enumerate(port.shape or ())],
            (port.type or types.f32).numpy,
        )
        for port in inputs
    ]
    names = [port.name for port in inputs]
    return dict(zip(names, zeros, strict=True)) if set(names) <= set(parameters) else zeros


def _sample(dim: Dim, axis: int) -> int:
    if isinstance(dim, int):
        return dim
    return int(min(max(_OPEN_SIZE if axis else _OPEN_BATCH, dim.low), dim.high))


def _open_axes(port: Port, example: Sequence[int]) -> dict[int, Any]:
    pairs = enumerate(zip(port.shape or (), example, strict=False))
    return {
        axis: torch.export.Dim.AUTO
        for axis, (dim, size) in pairs
        if isinstance(dim, Range) or dim != size
    }
