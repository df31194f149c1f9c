"""The blobs of a caffemodel, by the name of their layer."""

from typing import Any

import numpy as np

from moconv.errors import within
from moconv.graph import SourceFile, Tensor, types
from moconv.protobuf import Schema, payload

_SCHEMA = Schema(
    "moconv.caffe",
    {
        "Net": "repeated OldLayer layers = 2; repeated Layer layer = 100",
        "Layer": "string name = 1; repeated Blob blobs = 7",
        "OldLayer": "string name = 4; repeated Blob blobs = 6",
        "Blob": """
            int32 num = 1; int32 channels = 2; int32 height = 3; int32 width = 4;
            payload repeated float data = 5; Shape shape = 7; repeated double double_data = 8""",
        "Shape": "repeated int64 dim = 1",
    },
)


def read_blobs(file: SourceFile) -> dict[str, tuple[Tensor, ...]]:
    with within(f"cannot read {file.path.name!r}"):
        net = _SCHEMA.read(file, "Net")
        layers = [layer for layer in (*net.layers, *net.layer) if layer.blobs]
        return {layer.name: tuple(_tensor(blob, file) for blob in layer.blobs) for layer in layers}


def _tensor(blob: Any, file: SourceFile) -> Tensor:
    old_shape = blob.num, blob.channels, blob.height, blob.width
    shape = old_shape if any(old_shape) else tuple(blob.shape.dim)
    data = payload(blob, "data", file) or np.array(blob.double_data or blob.data, "<f4").tobytes()
    return Tensor(types.f32, shape, data)
