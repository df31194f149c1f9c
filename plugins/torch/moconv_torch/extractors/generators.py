"""Operators that make a tensor: filled, counted or random."""

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.basics import arange, cast, shape_of, vector
from moconv.lowerings.matrices import identity
from moconv.lowerings.random import normal, uniform
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Number, Size, Sizes, result_type, typed

extractor = Extractors(by_name=True)


def _filled(shape: Value, value: Number, node: SourceNode) -> Value:
    return ops.Broadcast(typed(value, result_type(node)), shape, mode="numpy")


@extractor("aten.full", "aten.new_full")
def full_(size: Sizes, fill_value: Number, node: SourceNode, x: Value | None = None) -> Value:
    return _filled(vector(*size), fill_value, node)


@extractor("aten.empty", "aten.new_empty", "aten.new_zeros", "aten.zeros")
def zeros(size: Sizes, node: SourceNode, x: Value | None = None) -> Value:
    return full_(size, 0, node)


@extractor("aten.new_ones", "aten.ones")
def ones(size: Sizes, node: SourceNode, x: Value | None = None) -> Value:
    return full_(size, 1, node)


@extractor("aten.full_like")
def full_like(x: Value, fill_value: Number, node: SourceNode) -> Value:
    return _filled(shape_of(x), fill_value, node)


@extractor("aten.fill")
def fill(x: Value, value: Number, node: SourceNode) -> Value:
    return full_like(x, value, node)


@extractor("aten.empty_like", "aten.zero", "aten.zeros_like")
def zeros_like(x: Value, node: SourceNode) -> Value:
    return full_like(x, 0, node)


@extractor("aten.ones_like")
def ones_like(x: Value, node: SourceNode) -> Value:
    return full_like(x, 1, node)


@extractor("aten.scalar_tensor")
def scalar_tensor(s: Number, node: SourceNode) -> Value:
    return typed(s, result_type(node))


@extractor("aten.arange")
def arange_(end: Number, node: SourceNode, start: Number = 0, step: Number = 1) -> Value:
    """Integers count from a truncated start by a truncated step. For int64 the end is cut too."""
    type, limits = result_type(node), (start, end, step)
    has_float = any(
        x.type.is_float if isinstance(x, Value) else isinstance(x, float) for x in limits
    )
    if type is types.i64 or not has_float:
        return ops.Range(*(typed(x, types.i64) for x in limits), output_type=types.i64)
    first, last, stride = (typed(x, types.f64) for x in limits)
    count = cast(ops.Ceiling((last - first) / stride), types.i64)
    if type.is_integer:
        return typed(start, types.i64) + arange(count) * typed(step, types.i64)
    return first + arange(count, types.f64) * stride


@extractor("aten.linspace")
def linspace(start: Number, end: Number, steps: Size, node: SourceNode) -> Value:
    """The second half counts back from the end, so that both ends are exact."""
    type = result_type(node)
    wide = types.f64 if type.is_integer or type is types.f64 else types.f32
    first, last = (cast(typed(x, type), wide) for x in (start, end))
    count, places = typed(steps, types.i64), arange(steps)
    step = (last - first) / cast(ops.Maximum(count - 1, 1), wide)
    rising = first + step * cast(places, wide)
    falling = last - step * cast(count - 1 - places, wide)
    return ops.Select(places < ops.Maximum(count / 2, 1), rising, falling)


@extractor("aten.logspace")
def logspace(start: Number, end: Number, steps: Size, node: SourceNode, base: float = 10) -> Value:
    if not result_type(node).is_float:
        raise ConversionError("integer powers would hang on rounding", advice="Ask for floats.")
    return ops.Power(base, linspace(start, end, steps, node))


@extractor("aten.eye")
def eye(n: Size, m: Size | None = None) -> Value:
    return identity(n, n if m is None else m)


@extractor("aten.rand", "aten.randn")
def random(size: Sizes, node: SourceNode) -> Value:
    return (uniform if node.operator == "aten.rand" else normal)(vector(*size), None, node.outputs)


@extractor("aten.rand_like", "aten.randn_like")
def random_like(x: Value, node: SourceNode) -> Value:
    return (uniform if node.operator == "aten.rand_like" else normal)(
        shape_of(x), None, node.outputs
    )
