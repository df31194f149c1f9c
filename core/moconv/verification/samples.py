"""The arrays that a model is tried on: the user's, or seeded random ones."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from os import PathLike
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np

from moconv.errors import UsageError, suggestion
from moconv.graph import Array, Dim, types
from moconv.source import Port

Arrays: TypeAlias = str | PathLike[str] | Mapping[str, Array]
_BATCH_SIZE, _OTHER_SIZE = 2, 32
_MOST_ELEMENTS = 2**30


def read_arrays(source: Arrays | None, ports: Sequence[Port], prefix: str) -> dict[str, Array]:
    """The arrays for these ports. A key is a port's name, with or without the prefix."""
    if source is None or isinstance(source, Mapping):
        arrays = dict(source or {})
    else:
        try:
            with np.load(source) as file:
                arrays = dict(file)
        except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
            raise UsageError(
                f"cannot read {source} as a .npz file of plain arrays: {error}"
            ) from error
    found = {}
    for name, *_ in ports:
        for key in (name.removesuffix(":0"), name, prefix + name):
            if key in arrays:
                found[name] = np.asarray(arrays[key])
    if source is not None and not found:
        names = [port.name for port in ports]
        hint = "".join(suggestion(key, names) for key in list(arrays)[:1])
        raise UsageError(f"the arrays {list(arrays)} include none of {names}.{hint}")
    return found


def completed(
    given: Mapping[str, Array], ports: Sequence[Port], pixels: Sequence[str], seed: int
) -> dict[str, Array]:
    """Sizes of one name agree. Integers are 0 or 1, which suits masks and any vocabulary."""
    sizes: dict[str, int] = {}
    for port in ports:
        if port.name in given:
            pairs = zip(port.shape or (), given[port.name].shape, strict=False)
            sizes |= {dim.name: size for dim, size in pairs if not isinstance(dim, int)}
    generator, arrays = np.random.default_rng(seed), {}
    for name, type, dims in ports:
        if type is None or type.numpy is None:
            raise UsageError(f"numpy has no type for the input {name!r}, which is {type}")
        shape = [_size(dim, axis, sizes) for axis, dim in enumerate(dims or ())]
        if name in given:
            x = given[name]
        elif prod(shape) > _MOST_ELEMENTS:
            raise UsageError(f"the input {name!r} is too large to fill. Shrink it with --input.")
        elif name in pixels or type is types.u8:
            x = generator.integers(0, 256, shape)
        else:
            x = generator.normal(size=shape) if type.is_float else generator.integers(0, 2, shape)
        arrays[name] = np.asarray(x).astype(type.numpy)
    return arrays


def _size(dim: Dim, axis: int, sizes: dict[str, int]) -> int:
    if isinstance(dim, int):
        return dim
    is_batch = axis == 0 and (not dim.name or re.search("(?i)batch|^[bn]$", dim.name))
    size = _BATCH_SIZE if is_batch else _OTHER_SIZE
    return int(min(max(sizes.setdefault(dim.name, size) if dim.name else size, dim.low), dim.high))
