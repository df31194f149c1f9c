"""What Caffe's layers have in common."""

from collections.abc import Sequence
from math import prod
from typing import TypeAlias

from moconv import ConversionError
from moconv.graph import Floats, Ints, Tensor, Value, constant

Blobs: TypeAlias = tuple[Tensor, ...]
SomeInts: TypeAlias = int | Ints
SomeFloats: TypeAlias = float | Floats


def weights(blobs: Blobs, *shapes: Sequence[int]) -> list[Value]:
    """The blobs in these shapes, in which one size may be -1. Old files give all blobs 4 axes."""
    if len(blobs) != len(shapes):
        raise ConversionError(
            f"it needs {len(shapes)} blobs, but has {len(blobs)}",
            advice="Convert the .caffemodel that was trained with this prototxt, whose layers "
            "have the same names.",
        )
    values = []
    for blob, shape in zip(blobs, shapes, strict=True):
        rest = prod(blob.shape) // max(abs(prod(shape)), 1)
        wanted = tuple(rest if size == -1 else size for size in shape)
        if -1 not in shape and [x for x in wanted if x != 1] != [x for x in blob.shape if x != 1]:
            raise ConversionError(f"a blob is {list(blob.shape)}, where it needs {list(wanted)}")
        values.append(constant(Tensor(blob.type, wanted, blob.data)))
    return values
