"""Quantization in the forms that the runtime executes in 8 bits."""

from moconv import ops
from moconv.builtin.ir.passes.division import rounded_quotient
from moconv.builtin.ir.passes.placement import expansion
from moconv.errors import ConversionError
from moconv.graph import Array, Graph, Node, Value, constant, types
from moconv.graph.builder import build
from moconv.lowerings.basics import cast
from moconv.plugin import Pattern, body_replacement, op_replacement, pattern_replacement

_MOVING = (
    ops.DepthToSpace, ops.Gather, ops.MaxPool, ops.Reshape, ops.Slice, ops.SpaceToDepth, ops.Split,
    ops.Squeeze, ops.Transpose, ops.Unsqueeze, ops.VariadicSplit,
)  # fmt: skip


@body_replacement("ir.fake-quantize", **expansion(before=["ir.dequantize"]))
def fake_quantize(graph: Graph) -> Graph:
    """`Dequantize(Quantize(x))` becomes `FakeQuantize(x)`, even where ops move the elements in
    between.

    The runtime computes in 8 bits only between such layers.
    """
    changes = {}
    made: dict[tuple[object, ...], Value] = {}
    for node in graph.nodes_of(ops.Dequantize):
        q, scale, zero = node.inputs
        if not _is_fixed(scale, zero):
            continue
        key = (scale.type, *(x.array("").tobytes() for x in (scale, zero)), scale.shape, zero.shape)
        path = [q]
        while (source := path[-1].producer) and (path[-1], *key) not in made:
            if scale.rank or zero.rank or not _only_moves(source, path[-1]):
                break
            path.append(source.inputs[0])
        first = path.pop()
        if (first, *key) not in made:
            if not (source and source.op is ops.Quantize and _is_fixed(*source.inputs[1:])):
                continue
            made[first, *key] = _joined(source, scale, zero)
        for value in reversed(path):
            mover = value.producer
            assert mover is not None
            inputs = [made[mover.inputs[0], *key], *mover.inputs[1:]]
            for old, new in zip(
                mover.outputs, build(mover.op, inputs, mover.attributes), strict=True
            ):
                made[old, *key] = new
        changes[node.outputs[0]] = made[q, *key]
    return graph.substitute(changes)


def _only_moves(node: Node, output: Value) -> bool:
    return node.op in _MOVING and output.type is node.inputs[0].type


def _is_fixed(scale: Value, zero: Value) -> bool:
    if not (scale.tensor and zero.tensor and zero.type.bits <= 8):
        return False
    is_small = max(scale.tensor.nbytes, zero.tensor.nbytes) <= 2**20
    return is_small and scale.type is not types.bf16 and bool((scale.array("") > 0).all())


def _joined(quantize: Node, scale: Value, zero: Value) -> Value:
    x, *parameters = quantize.inputs
    limits = [constant(end, types.f32) for end in (*_ends(*parameters), *_ends(scale, zero))]
    return cast(ops.FakeQuantize(cast(x, types.f32), *limits, levels=2**zero.type.bits), scale.type)


def _ends(scale: Value, zero: Value) -> list[Array]:
    steps, origin = (x.array("").astype(float) for x in (scale, zero))
    return [(end - origin) * steps for end in zero.type.limits]


@op_replacement("ir.dequantize", ops.Dequantize, **expansion(before=["ir.quantize-in-floats"]))
def dequantize(node: Node) -> Value:
    """`Dequantize(x, scale, zero)` becomes `(x - zero) * scale`. Weights stay compressed.

    The IR has no such layer.
    """
    x, scale, zero = node.inputs
    real = scale.type if x.type.bits <= 8 else types.f32
    x = cast(x, real)
    if not zero.tensor or zero.array("the zero point").any():
        x = x - cast(zero, real)
    return cast(x * cast(scale, real), scale.type)


@pattern_replacement(
    "ir.quantize-in-floats",
    Pattern(ops.Convert, Pattern(ops.Quantize, "x", "scale", "zero", shared=True)),
    **expansion(before=["ir.quantize"]),
)
def quantize_in_floats(node: Node, x: Value, scale: Value, zero: Value) -> Value | None:
    """A Quantize whose levels only go back to floats becomes arithmetic in floats.

    No fault: it is quicker than the exact form, though it may round a tie otherwise.
    """
    type = node.outputs[0].type
    return cast(_levels(x * scale**-1, zero), type) if type.is_float else None


@op_replacement("ir.quantize", ops.Quantize, **expansion())
def quantize(node: Node) -> Value:
    """`Quantize(x, scale, zero)` becomes `Clamp(Round(x / scale) + zero)`.

    The IR has no such layer.
    """
    x, scale, zero = node.inputs
    if zero.type.bits < 8:
        raise ConversionError(f"only constants can be held as {zero.type}")
    return cast(
        _levels(rounded_quotient(x, scale) if x.type.bits >= 32 else x / scale, zero), zero.type
    )


def _levels(steps: Value, zero: Value) -> Value:
    low, high = map(float, zero.type.limits)
    return ops.Clamp(ops.Round(cast(steps, types.f32)) + cast(zero, types.f32), min=low, max=high)
