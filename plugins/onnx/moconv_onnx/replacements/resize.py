"""ONNX's Resize stays one op until the idiom around it has been recognised."""

from moconv import ops
from moconv.graph import Node, Value
from moconv.lowerings.basics import sizes
from moconv.lowerings.resize import resize
from moconv.plugin import Pattern, op_replacement, pattern_replacement
from moconv_onnx.own_ops import Resize, counts_and_scales


@op_replacement("onnx.lower-resize", Resize, run_before=["lowered"])
def lower_resize(node: Node) -> Value | None:
    x, amounts, *crop = node.inputs
    if x.shape is None:  # saving will ask for the shape
        return None
    axes, policy, sampling = (node.attributes[name] for name in ("axes", "policy", "sampling"))
    counts, scales = counts_and_scales(x, amounts, axes, policy)
    if scales is not None and not crop and _may_keep_all_sizes(scales):
        # onnxruntime and PyTorch copy the input when the scales are too slight to change a size.
        is_same = ops.ReduceLogicalAnd(ops.Equal(counts, sizes(x, axes)), [0])
        scales = ops.Select(is_same, 1, scales)
    return resize(x, axes, sampling, None if amounts.type.is_float else counts, scales, *crop)


def _may_keep_all_sizes(scales: Value) -> bool:
    if scales.tensor is None:
        return True
    factors = scales.array("scales")
    return bool(factors.min() >= 1 and 1 < factors.max() < 2)


@pattern_replacement(
    "onnx.resize-spatial-axes",
    Pattern(Resize, "x", Pattern(ops.Concat, "front", "spatial", shared=True)),
    run_before=["onnx.lower-resize"],
)
def resize_spatial_axes(node: Node, x: Value, front: Value, spatial: Value) -> Value | None:
    """PyTorch puts scales of 1, or x's own batch and channel sizes, before the spatial amounts."""
    axes = node.attributes["axes"]
    if axes[:2] != (0, 1) or front.shape != (2,) or node.attributes["policy"] != "stretch":
        return None
    are_ones = front.type.is_float and front.tensor and (front.array("scales") == 1).all()
    if not (are_ones or _is_front_of_shape(front, x)):
        return None
    return Resize(x, spatial, **node.attributes | {"axes": axes[2:]})


def _is_front_of_shape(front: Value, x: Value) -> bool:
    if front.producer is None or front.producer.op is not ops.Slice:
        return False
    shape, start, _, step, _ = front.producer.inputs
    if shape.producer is None or shape.producer.op is not ops.ShapeOf:
        return False
    limits = [limit.ints("a limit") for limit in (start, step) if limit.tensor]
    return shape.producer.inputs[0] is x and limits == [(0,), (1,)]
