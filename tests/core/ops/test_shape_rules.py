"""Shape rules, on worked examples and against the shapes that OpenVINO infers."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from moconv import ConversionError, ops
from moconv.graph import Graph, Range, Value, constant, dims
from moconv.graph.dims import bounds, format_shape
from moconv.graph.types import f32, i32, i64, u8
from moconv.lowerings.basics import flatten
from moconv.testing import assert_predicted, model_of, normal, read, run, tensor

INTERPOLATIONS = Path(__file__).with_name("interpolate_shapes.jsonl").read_text().splitlines()


def inferred(value):
    """The value's shape as text, having checked that its rule gives the same a second time."""
    node = value.producer
    again = node.op(*node.inputs, **node.attributes)
    assert again.producer.attributes == node.attributes
    assert again.describe() == value.describe()
    return format_shape(value.shape)


@pytest.mark.parametrize(
    ("image", "filters", "expected"),
    [
        ((1, 3, 227, 227), (64, 3, 3, 3), "[1,64,225,225]"),
        ((1, 3, None, 227), (64, 3, 3, 3), "[1,64,?,225]"),
        ((1, 3, 16, 224, 224), (64, 3, 1, 7, 7), "[1,64,16,218,218]"),
        ((1, 3, Range(5, 9), 227), (64, 3, 3, 3), "[1,64,3..7,225]"),
    ],
)
def test_convolution(image, filters, expected):
    assert inferred(ops.Convolution(tensor("x", *image), tensor("w", *filters))) == expected


def test_convolution_refuses_an_image_smaller_than_its_kernel():
    with pytest.raises(ConversionError, match="a window of 3 does not fit"):
        ops.Convolution(tensor("x", 1, 3, 1, 1), tensor("w", 64, 3, 3, 3))


@pytest.mark.parametrize(("height", "expected"), [(16, "[1,21,35,35]"), (None, "[1,21,?,35]")])
def test_deconvolution(height, expected):
    x, weights = tensor("x", 1, 21, height, 16), tensor("w", 21, 21, 4, 4)
    y = ops.ConvolutionBackpropData(x, weights, strides=(2, 2), output_padding=(1, 1))
    assert inferred(y) == expected


def test_upsampling():
    x = tensor("x", 1, 3, 227, 227)
    y = ops.Interpolate(x, [2.0, 2.0], [2, 3], mode="nearest", shape_calculation_mode="scales")
    assert inferred(y) == "[1,3,454,454]"


@pytest.mark.parametrize("row", [json.loads(line) for line in INTERPOLATIONS])
def test_interpolate(row):
    by = "sizes" if "sizes" in row else "scales"
    x = tensor("x", *row["input"])
    y = ops.Interpolate(
        x, row[by], *([row["axes"]] if row["axes"] else []), mode="nearest",
        shape_calculation_mode=by, pads_begin=row["pads_begin"], pads_end=row["pads_end"],
    )  # fmt: skip
    assert inferred(y) == format_shape(row["output"])
    assert list(read(model_of([x], y)).output().shape) == row["output"]


def flags(x):
    return x > 0


def indices(*shape):
    return np.zeros(shape, np.int64)


def branch(function, x):
    return Graph.trace(lambda x: [function(x)], [x])


def recurrent(op, x, states, gates, **attributes):
    x = ops.Reshape(x, [2, 6, 32])
    parameters = normal(2, gates * 5, 32), normal(2, gates * 5, 5), normal(2, gates * 5)
    initial = [normal(2, 2, 5)] * states
    return op(
        x, *initial, [6, 6], *parameters, hidden_size=5, direction="bidirectional", **attributes
    )


WINDOW = {"strides": (2, 1), "pads_begin": (1, 0), "pads_end": (0, 2)}
SHAPE = (2, 4, 6, 8)


def loop(x):
    kept = Value(x.type, x.shape)
    body = Graph([Value(i64, ()), kept], [constant(True), ops.ReduceSum(kept, [0], keep_dims=True)])
    return ops.Loop(3, True, x, body=body, carried=0, sliced=0)


CASES = {
    ops.AvgPool: lambda x: ops.AvgPool(x, kernel=(2, 3), exclude_pad=True, **WINDOW),
    ops.BatchNormInference: lambda x: ops.BatchNormInference(x, *[[1.0] * 4] * 4, epsilon=0.1),
    ops.Broadcast: lambda x: ops.Broadcast(x, [3, 1, 1, 1, 8]),
    ops.Clamp: lambda x: ops.Clamp(x, min=0.0, max=1.0),
    ops.Concat: lambda x: ops.Concat(x, x, axis=-2),
    ops.Convert: lambda x: ops.Convert(x, destination_type=i32),
    ops.Convolution: lambda x: ops.Convolution(x, normal(5, 4, 3, 2), dilations=(1, 2), **WINDOW),
    ops.ConvolutionBackpropData: lambda x: ops.ConvolutionBackpropData(
        x, normal(4, 3, 3, 2), output_padding=(1, 0), **WINDOW
    ),
    ops.CumSum: lambda x: ops.CumSum(x, 1),
    ops.DeformableConvolution: lambda x: ops.DeformableConvolution(
        x, normal(2, 8, 5, 7), normal(3, 4, 2, 2)
    ),
    ops.BitwiseNot: lambda x: ops.BitwiseNot(whole(x)),
    ops.DFT: lambda x: ops.DFT(pairs(x), [1], [5]),
    ops.IDFT: lambda x: ops.IDFT(pairs(x), [1], [3]),
    ops.IRDFT: lambda x: ops.IRDFT(pairs(x), [1], [6]),
    ops.RDFT: lambda x: ops.RDFT(x, [3], [7]),
    ops.Dequantize: lambda x: ops.Dequantize(whole(x), normal(8), constant(1)),
    ops.Quantize: lambda x: ops.Quantize(x, normal(8), constant(1, u8)),
    ops.RNNSequence: lambda x: recurrent(ops.RNNSequence, x, 1, 1, activations="relu"),
    ops.Unique: lambda x: ops.Unique(ops.Reshape(x, [-1])),
    ops.DepthToSpace: lambda x: ops.DepthToSpace(x, block_size=2, mode="depth_first"),
    ops.Einsum: lambda x: ops.Einsum(x, normal(8, 3), equation="a...k,kb->b...a"),
    ops.Elu: lambda x: ops.Elu(x, alpha=0.5),
    ops.FakeQuantize: lambda x: ops.FakeQuantize(x, -1, 1, -1, 1, levels=256),
    ops.GRUSequence: lambda x: recurrent(ops.GRUSequence, x, 1, 3),
    ops.Gather: lambda x: ops.Gather(x, indices(3, 5), -3),
    ops.GatherElements: lambda x: ops.GatherElements(x, indices(2, 9, 6, 8), axis=1),
    ops.GatherND: lambda x: ops.GatherND(x, indices(2, 7, 2), batch_dims=1),
    ops.GridSample: lambda x: ops.GridSample(
        x, normal(2, 3, 5, 2), align_corners=True, mode="bilinear", padding_mode="zeros"
    ),
    ops.GroupConvolution: lambda x: ops.GroupConvolution(
        x, normal(2, 3, 2, 3, 3), strides=(4, 3), auto_pad="same_lower"
    ),
    ops.GroupConvolutionBackpropData: lambda x: ops.GroupConvolutionBackpropData(
        x, normal(2, 2, 3, 3, 3), **WINDOW
    ),
    ops.If: lambda x: ops.If(
        ops.ReduceLogicalOr(flags(x), [0, 1, 2, 3]),
        x,
        then_body=branch(ops.Abs, x),
        else_body=branch(lambda x: ops.Concat(x, x, axis=1), x),
    ),
    ops.Interpolate: lambda x: ops.Interpolate(
        x, [0.5, 1.5], [2, 3], mode="cubic", shape_calculation_mode="scales"
    ),
    ops.LRN: lambda x: ops.LRN(x, [1], alpha=1.0, beta=1.0, bias=1.0, size=3),
    ops.Loop: loop,
    ops.LSTMSequence: lambda x: recurrent(ops.LSTMSequence, x, 2, 4),
    ops.LogSoftmax: lambda x: ops.LogSoftmax(x, axis=1),
    ops.LogicalAnd: lambda x: flags(x) & [True],
    ops.LogicalNot: lambda x: ~flags(x),
    ops.LogicalOr: lambda x: flags(x) | [True],
    ops.LogicalXor: lambda x: ops.LogicalXor(flags(x), True),
    ops.MVN: lambda x: ops.MVN(x, [2, 3], eps=0.1),
    ops.MatMul: lambda x: ops.MatMul(x, normal(3, 1, 1, 5, 6), transpose_a=True, transpose_b=True),
    ops.MaxPool: lambda x: ops.MaxPool(x, kernel=(2, 3), dilations=(2, 1), **WINDOW),
    ops.NonMaxSuppression: lambda x: ops.NonMaxSuppression(
        ops.Reshape(x, [2, 48, 4]), normal(2, 3, 48), 5, 0.5, 0.0
    ),
    ops.NonZero: ops.NonZero,
    ops.PReLU: lambda x: ops.PReLU(x, normal(4)),
    ops.Pad: lambda x: ops.Pad(x, [0, 1, -1, 2], [0, 0, 3, -2], 1, pad_mode="constant"),
    ops.DetectionOutput: lambda x: ops.DetectionOutput(
        flatten(x),
        normal(2, 96),
        np.tile(np.float32([0.1, 0.1, 0.6, 0.6]), (1, 2, 48)),
        background_label_id=0,
        clip_after_nms=False,
        code_type="caffe.PriorBoxParameter.CORNER",
        confidence_threshold=0.0,
        keep_top_k=5,
        nms_threshold=0.5,
        share_location=True,
        top_k=-1,
        variance_encoded_in_target=False,
    ),
    ops.ROIPooling: lambda x: ops.ROIPooling(
        x, [[0, 0, 0, 2, 2]] * 3, output_size=(2, 5), spatial_scale=1.0
    ),
    ops.ROIAlign: lambda x: ops.ROIAlign(
        x,
        [[0, 0, 2, 2]] * 3,
        indices(3),
        pooled_h=2,
        pooled_w=5,
        sampling_ratio=1,
        spatial_scale=1.0,
        mode="avg",
        aligned_mode="asymmetric",
    ),
    ops.RandomUniform: lambda x: ops.RandomUniform(
        ops.ShapeOf(x), 0.0, 1.0, output_type=f32, global_seed=1, op_seed=1
    ),
    ops.Range: lambda x: ops.Range(1, ops.Gather(ops.ShapeOf(x), 3, 0), 3, output_type=i64),
    ops.ReduceLogicalAnd: lambda x: ops.ReduceLogicalAnd(flags(x), [1]),
    ops.ReduceLogicalOr: lambda x: ops.ReduceLogicalOr(flags(x), [1], keep_dims=True),
    ops.Require: lambda x: ops.Require(x, ops.Abs(x) >= 0),
    ops.Reshape: lambda x: ops.Reshape(x, [0, -1, 2], special_zero=True),
    ops.ScaledDotProductAttention: lambda x: ops.ScaledDotProductAttention(
        x, normal(2, 4, 3, 8), normal(2, 4, 3, 5)
    ),
    ops.ScatterElementsUpdate: lambda x: ops.ScatterElementsUpdate(
        x, indices(1, 1, 1, 1), normal(1, 1, 1, 1), 2
    ),
    ops.ScatterNDUpdate: lambda x: ops.ScatterNDUpdate(x, indices(1, 3), normal(1, 8)),
    ops.Select: lambda x: ops.Select(flags(x), normal(3, 1, 1, 1, 8), 0),
    ops.ShapeOf: ops.ShapeOf,
    ops.Slice: lambda x: ops.Slice(x, [-1, 1], [-ops.END, 100], [-2, 3], [1, -1]),
    ops.Softmax: lambda x: ops.Softmax(x, axis=-2),
    ops.SpaceToDepth: lambda x: ops.SpaceToDepth(x, block_size=2, mode="blocks_first"),
    ops.Split: lambda x: ops.Split(x, 2, num_splits=3),
    ops.Squeeze: lambda x: ops.Squeeze(ops.ReduceSum(x, [1], keep_dims=True), [-3]),
    ops.Tile: lambda x: ops.Tile(x, [1, 2, 1, 3]),
    ops.TopK: lambda x: ops.TopK(x, 3, axis=-1, mode="max"),
    ops.Transpose: lambda x: ops.Transpose(x, [3, 0, 2, 1]),
    ops.Unsqueeze: lambda x: ops.Unsqueeze(x, [-1, 1]),
    ops.VariadicSplit: lambda x: ops.VariadicSplit(x, 3, [1, -1, 2]),
}


def whole(x):
    return ops.Convert(ops.Abs(x), destination_type=i64)


def pairs(x):
    return ops.Slice(x, [0], [2], [1], [-1]) * [1.0, 1.0]


def build(op, x):
    if op in CASES:
        outputs = CASES[op](x)
    elif op.name.startswith("Bitwise"):
        outputs = op(whole(x), indices(3, 1, 1, 1, 8))
    elif op.name.startswith("Reduce"):
        outputs = op(x, [1, -1])
    else:
        outputs = op(x, normal(3, 1, 1, 1, 8)) if op.rule.__code__.co_argcount == 2 else op(x)
    outputs = [outputs] if isinstance(outputs, Value) else outputs
    assert outputs[0].producer.op is op
    return outputs


EVERY_OP = pytest.mark.parametrize("op", ops.STANDARD, ids=lambda op: op.name)


@EVERY_OP
@pytest.mark.parametrize(
    "shape",
    [SHAPE, (None, 4, None, 8), (Range(1, 3), 4, 6, Range(6, 12))],
    ids=["static", "dynamic", "bounded"],
)
def test_openvino_infers_the_same_types_and_shapes(op, shape):
    x = tensor("x", *shape)
    model = model_of([x], build(op, x))
    ir = read(model)
    for ours, theirs in zip(model.outputs, ir.outputs, strict=True):
        assert ours.type.name == theirs.element_type.to_string()
        sizes = [dim.get_length() if dim.is_static else None for dim in theirs.partial_shape]
        assert [None if isinstance(dim, Range) else dim for dim in ours.shape] == sizes
    assert_predicted(model, run(ir, {"x": normal(*SHAPE)}))


@EVERY_OP
def test_an_unknown_shape_is_no_error(op):
    outputs = build(op, Value(f32, None))
    has_rank_of_its_own = op in (
        ops.ShapeOf,
        ops.Reshape,
        ops.Range,
        ops.DetectionOutput,
        ops.NonMaxSuppression,
        ops.LSTMSequence,
        ops.GRUSequence,
        ops.RNNSequence,
        ops.Unique,
    )
    assert all((value.shape is not None) == has_rank_of_its_own for value in outputs)


BOUNDED = st.lists(st.integers(-20, 20), min_size=3, max_size=3).map(sorted)


@given(BOUNDED, BOUNDED, st.integers(1, 7))
def test_arithmetic_on_ranges_covers_every_value(a, b, divisor):
    def formulas(x, y):
        return [x + y, x - y, x * y, 3 - x, x // divisor]

    ranges = formulas(Range(a[0], a[2]), Range(b[0], b[2]))
    for covering, value in zip(ranges, formulas(a[1], b[1]), strict=True):
        assert bounds(covering)[0] <= value <= bounds(covering)[1]


@given(*[st.lists(st.integers(0, 3), max_size=4).map(tuple)] * 2)
def test_broadcasting_is_numpys(a, b):
    try:
        expected = np.broadcast_shapes(a, b)
    except ValueError:
        with pytest.raises(ConversionError, match="do not broadcast"):
            dims.broadcast(a, b)
    else:
        assert dims.broadcast(a, b) == expected


LIMITS = st.integers(-9, 9) | st.sampled_from([2**63 - 1, -(2**63)])


@given(st.integers(1, 6), LIMITS, LIMITS, st.sampled_from([-3, -1, 1, 2]), st.booleans())
def test_a_folded_slice_equals_the_runtimes(size, start, stop, step, dynamic):
    assume(not (dynamic and step < 0 and start < -size))  # there, the runtime may raise
    x, data = tensor("x", None if dynamic else size), normal(size)
    limits = [start], [stop], [step], [0]
    model = model_of([x], ops.Slice(x, *limits))
    results = run(read(model), {"x": data})
    assert_predicted(model, results)
    np.testing.assert_array_equal(ops.Slice(constant(data), *limits).array("it"), results[0])
