"""safetensors: the length of a JSON header, that header, and the tensors' bytes."""

from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

from moconv import ConversionError
from moconv.errors import damaged, within
from moconv.graph import FileRange, SourceFile, Tensor, types
from moconv_hf.files.folder import LARGEST_JSON, Folder, json_object

_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_PICKLED = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_TYPES = {"BF16": types.bf16, "F16": types.f16, "F32": types.f32}

Stored = dict[str, Tensor | str]
"""Tensors by name. One that holds no floats is only the name of its type."""


def read_checkpoint(folder: Folder) -> Stored:
    """One file, or else the shards that the index lists, as in transformers."""
    stored: Stored = {}
    for name in _shards(folder):
        with within(repr(name)):
            tensors = _read_file(folder.file(name))
            if twice := stored.keys() & tensors.keys():
                raise damaged(f"another shard has {min(twice)!r} too")
        stored |= tensors
    return stored


def _shards(folder: Folder) -> list[str]:
    if folder.has(_SINGLE):
        return [_SINGLE]
    if folder.has(_INDEX):
        places = folder.json(_INDEX).get("weight_map")
        if not isinstance(places, dict) or not all(isinstance(x, str) for x in places.values()):
            raise damaged(f"{_INDEX} has no weight_map")
        return [_inside(name) for name in sorted(set(places.values()))]
    if any(map(folder.has, _PICKLED)):
        raise ConversionError(
            "its weights are pickled, and moconv never unpickles",
            advice="If you trust them, load the model in transformers and call save_pretrained, "
            "which writes safetensors.",
        )
    raise ConversionError(f"it has no {_SINGLE}", advice="Download that into the folder.")


def _inside(name: str) -> str:
    path = PureWindowsPath(name)  # takes both kinds of slash
    if path.anchor or ".." in path.parts or "\0" in name:
        raise ConversionError(
            f"its index names the shard {name!r}, which is outside the model's folder",
            advice="Download the model again.",
        )
    return name


def _read_file(file: SourceFile) -> Stored:
    length = int.from_bytes(file.head[:8], "little")
    if length > min(file.size - 8, LARGEST_JSON):
        raise damaged(f"its header is said to take {length} bytes")
    header = json_object(FileRange(file, 8, length).read())
    header.pop("__metadata__", None)
    stored: Stored = {}
    for name, entry in header.items():
        with within(f"the tensor {name!r}"):
            stored[name] = _tensor(entry, file, 8 + length)
    spans = sorted(entry["data_offsets"] for entry in header.values())
    if any(earlier[1] > later[0] for earlier, later in pairwise(spans)):
        raise damaged("its tensors overlap")
    return stored


def _tensor(entry: Any, file: SourceFile, start: int) -> Tensor | str:
    match entry:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [int(begin), int(end)]} if (
            all(isinstance(size, int) for size in shape)
        ):
            if not 0 <= begin <= end <= file.size - start:
                raise damaged(f"it ends at byte {start + end} of {file.size}")
            if dtype not in _TYPES:
                return dtype
            return Tensor(_TYPES[dtype], tuple(shape), FileRange(file, start + begin, end - begin))
    raise damaged("it lacks a type, a shape or a place")
