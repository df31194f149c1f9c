"""Operators that pass a tensor on, read its shape, or change it."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import ElementType, Ints, Shape, Value, constant, types
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings.basics import cast, element_count, shape_of, squeeze_all, vector
from moconv.plugin import Extractors

extractor = Extractors()


def axis_of(axis: Value, rank: int) -> int:
    """An axis that is an input, counted from the front."""
    if len(listed := axis.ints("the axis")) != 1:
        raise ConversionError(f"expected one axis, not {list(listed)}")
    return normal_axis(listed[0], rank)


@extractor(
    "CheckNumerics", "CheckNumericsV2", "DebugGradientIdentity", "Identity", "PreventGradient",
    "Snapshot", "StopGradient",
)  # fmt: skip
def identity(x: Value) -> Value:
    return x


@extractor("IdentityN")
def identity_n(*inputs: Value) -> Sequence[Value]:
    return inputs


@extractor("ReadVariableOp", "PlaceholderWithDefault", "EnsureShape")
def declared(x: Value, *, dtype: ElementType | None = None, shape: Shape = None) -> Value:
    return x


@extractor("Shape", "VariableShape")
def shape(x: Value, *, out_type: ElementType = types.i32) -> Value:
    return cast(shape_of(x), out_type)


@extractor("ShapeN")
def shape_n(*inputs: Value, out_type: ElementType = types.i32) -> Sequence[Value]:
    return [shape(x, out_type=out_type) for x in inputs]


@extractor("Size")
def size_(x: Value, *, out_type: ElementType = types.i32) -> Value:
    return cast(element_count(shape_of(x)), out_type)


@extractor("Rank")
def rank(x: Value) -> Value:
    return constant(x.rank, types.i32)


@extractor("BroadcastArgs")
def broadcast_args(a: Value, b: Value) -> Value:
    count = max(len(a.elements()), len(b.elements()))
    first, second = (vector(*[1] * (count - len(x.elements())), x) for x in (a, b))
    return cast(ops.Select(ops.Equal(first, 1), second, first), a.type)


@extractor("Reshape")
def reshape(x: Value, shape: Value) -> Value:
    return ops.Reshape(x, shape if shape.rank else vector(shape))


@extractor("ExpandDims")
def expand_dims(x: Value, axis: Value) -> Value:
    return ops.Unsqueeze(x, [axis_of(axis, x.rank + 1)])


@extractor("Squeeze")
def squeeze(x: Value, *, squeeze_dims: Ints = ()) -> Value:
    return ops.Squeeze(x, normal_axes(squeeze_dims, x.rank)) if squeeze_dims else squeeze_all(x)
