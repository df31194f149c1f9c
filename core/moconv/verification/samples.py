"""The arrays that a model is tried on: the user's, or seeded random ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from os import PathLike
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np

from moconv.errors import UsageError, suggestion
from moconv.graph import Array, Dims, Range, types
from moconv.source import Port

Arrays: TypeAlias = str | PathLike[str] | Mapping[str, Array]
_BATCH_SIZE, _SMALL_SIZE = 2, 32
_LARGE_SIZES = (331, 384, _SMALL_SIZE)
"""bfloat16 counts only to 256, and misses odd numbers first. But many models take only multiples of
some number, or short inputs."""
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


def candidates(
    given: Mapping[str, Array], ports: Sequence[Port], pixels: Sequence[str], seed: int
) -> Iterator[dict[str, Array]]:
    """The given arrays and random ones for the rest, at each of the open sizes in turn."""
    tried = []
    for size in _LARGE_SIZES:
        shapes = _shapes(given, ports, size)
        if shapes not in tried:
            tried.append(shapes)
            generator = np.random.default_rng(seed)
            yield {
                port.name: _filled(port, given, shape, port.name in pixels, generator)
                for port, shape in zip(ports, shapes, strict=True)
            }


def nudged(arrays: Mapping[str, Array], amount: float) -> dict[str, Array]:
    """Each element is changed at random, by about this share of itself."""
    generator = np.random.default_rng(0)
    return {
        name: np.asarray(x * generator.normal(1, amount, x.shape), x.dtype)
        for name, x in arrays.items()
    }


def _shapes(given: Mapping[str, Array], ports: Sequence[Port], large: int) -> list[list[int]]:
    """Sizes of one name agree. Of an input's open sizes, only the last two are large."""
    sizes: dict[str, int] = {}
    for port in ports:
        if port.name in given:
            pairs = zip(port.shape or (), given[port.name].shape, strict=False)
            sizes |= {dim.name: size for dim, size in pairs if not isinstance(dim, int)}

    def size_of(dims: Dims, axis: int) -> int:
        if isinstance(dim := dims[axis], int):
            return dim
        open_later = sum(isinstance(other, Range) for other in dims[axis + 1 :])
        size = large if open_later < 2 else _SMALL_SIZE
        if axis == 0 and (not dim.name or re.search("(?i)batch|^[bn]$", dim.name)):
            size = _BATCH_SIZE
        size = sizes.setdefault(dim.name, size) if dim.name else size
        return int(min(max(size, dim.low), dim.high))

    shapes = (() if port.name in given else port.shape or () for port in ports)
    return [[size_of(dims, axis) for axis in range(len(dims))] for dims in shapes]


def _filled(
    port: Port,
    given: Mapping[str, Array],
    shape: Sequence[int],
    is_image: bool,
    generator: np.random.Generator,
) -> Array:
    """Integers are 0 or 1, which suits masks and any vocabulary."""
    name, type, _ = port
    if type is None or type.numpy is None:
        raise UsageError(f"numpy has no type for the input {name!r}, which is {type}")
    if name in given:
        x = given[name]
    elif prod(shape) > _MOST_ELEMENTS:
        raise UsageError(f"the input {name!r} is too large to fill. Shrink it with --input.")
    elif is_image or type is types.u8:
        x = generator.integers(0, 256, shape)
    else:
        x = generator.normal(size=shape) if type.is_float else generator.integers(0, 2, shape)
    return np.asarray(x).astype(type.numpy)
