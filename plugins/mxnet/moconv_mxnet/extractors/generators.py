"""Tensors that are made from attributes and shapes."""

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant
from moconv.lowerings.basics import arange, cast, element_count, full, shape_of, sizes
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import is_numpy
from moconv_mxnet.extractors.movement import repeat as repeated
from moconv_mxnet.files.element_types import element_type

extractor = Extractors()


@extractor("_zeros", "_ones", "_npi_zeros", "_npi_ones")
def zeros_or_ones(*, shape: Ints = (), dtype: str = "float32", node: SourceNode) -> Value:
    return filled(shape=shape, dtype=dtype, value=node.operator.endswith("ones"), node=node)


@extractor("_full", "_npi_full")
def filled(*, value: float, shape: Ints = (), dtype: str = "float32", node: SourceNode) -> Value:
    """A size that is left open becomes 1, which `open_sizes` has checked to be exact."""
    counts = shape if is_numpy(node) else [max(count, 1) for count in shape]
    return full(list(counts), value, element_type(dtype))


@extractor("zeros_like", "ones_like")
def zeros_or_ones_like(x: Value, *, dtype: str | None = None, node: SourceNode) -> Value:
    """GluonCV writes a dtype, which MXNet ignores."""
    return full(shape_of(x), node.operator == "ones_like", x.type)


@extractor("_npi_full_like")
def full_like(x: Value, *, fill_value: float, dtype: str | None = None) -> Value:
    return full(shape_of(x), fill_value, element_type(dtype) if dtype else x.type)


@extractor("_arange", "_npi_arange")
def arange_(
    *,
    start: float = 0,
    stop: float | None = None,
    step: float = 1,
    repeat: int = 1,
    infer_range: bool = False,
    dtype: str = "float32",
) -> Value:
    if stop is None:
        if infer_range:
            raise ConversionError("its length is left open, and nothing that reads it settles it")
        start, stop = 0, start
    if not step or not abs(span := (stop - start) / step) < 2**31:
        raise ConversionError(f"steps of {step} do not lead from {start} to {stop}")
    type = element_type(dtype)
    y = arange(int(np.ceil(span)), type) * constant(step, type) + constant(start, type)
    return y if repeat == 1 else repeated(y, repeats=repeat)


@extractor("_contrib_arange_like")
def arange_like(
    x: Value, *, start: float = 0, step: float = 1, repeat: int = 1, axis: int | None = None
) -> Value:
    if repeat < 1:
        raise ConversionError(f"a repeat of {repeat} is not positive")
    shape = shape_of(x) if axis is None else sizes(x, [axis])
    y = cast(arange(element_count(shape)) / repeat, x.type)
    return ops.Reshape(y * constant(step, x.type) + constant(start, x.type), shape)
