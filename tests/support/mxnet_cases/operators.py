"""Each family of operators, in the variants that its attributes give."""

from itertools import product

import mxnet as mx
import numpy as np
from mxnet import sym

x, y, z = sym.var("x"), sym.var("y"), sym.var("z")
contrib = sym.contrib
rng = np.random.RandomState(0)
HALVES = np.arange(-12, 12).reshape(2, 3, 4) / 4


def unary():
    names = """abs arcsinh arctan cbrt ceil cos cosh degrees erf exp expm1 fix floor logical_not
        negative radians relu rint round sigmoid sign sin sinh softsign square tan tanh trunc
        hard_sigmoid zeros_like ones_like BlockGrad identity MakeLoss Dropout shape_array
        size_array"""
    positive = "arccos arcsin arctanh log log10 log1p log2 rcbrt reciprocal rsqrt sqrt"
    outputs = [getattr(sym, name)(x) for name in names.split()]
    outputs += [getattr(sym, name)(sym.abs(x) / 4 + 0.1) for name in positive.split()]
    outputs += [
        sym.LeakyReLU(x, act_type=kind) for kind in ("elu", "gelu", "leaky", "prelu", "selu")
    ]
    outputs += [sym.Activation(x, "softrelu"), sym.clip(x, -1, 2), contrib.div_sqrt_dim(x)]
    return outputs, {"x": HALVES}


def binary():
    names = """add sub mul maximum minimum mod hypot equal not_equal greater greater_equal lesser
        lesser_equal logical_and logical_or logical_xor"""
    whole = sym.cast(x * 4, "int32")
    return [
        *(getattr(sym, f"broadcast_{name}")(x, y) for name in names.split()),
        x - 2,
        2 - x,
        x / 4,
        3 / (x + 9),
        x % -1.5,
        2 % x,
        (x + 4) ** 1.5,
        x >= 1,
        x == 0.5,
        whole / 5,
        whole % 5,
        3 - whole,
        whole > 2,
        sym.add_n(x, x, x),
        sym.where(x, x + 1, x - 1),
        sym.where(z, x, -x),
    ], {"x": HALVES, "y": [[[0], [-1.5], [0.75]]], "z": [0, 2]}


def softmax():
    lengths = sym.cast(y, "int32")
    return [
        sym.softmax(x, axis=1, temperature=2),
        sym.softmin(x),
        sym.log_softmax(x, axis=0),
        sym.softmax(x, lengths, use_length=True),
        sym.SoftmaxActivation(x),
        sym.SoftmaxActivation(x, mode="channel"),
        sym.SoftmaxOutput(x),
        sym.SoftmaxOutput(x, multi_output=True),
        sym.SoftmaxOutput(x, preserve_shape=True),
        sym.LogisticRegressionOutput(x),
        sym.LinearRegressionOutput(x),
    ], {"x": (2, 3, 4), "y": [[1, 4, 2], [0, 3, 4]]}


def normalization():
    return [
        sym.BatchNorm(x),
        sym.BatchNorm(x, fix_gamma=False, axis=-1, eps=0.1),
        sym.LayerNorm(x),
        sym.LayerNorm(x, axis=1),
        sym.InstanceNorm(x),
        sym.GroupNorm(x, num_groups=2),
        sym.LRN(x, nsize=3),
        sym.LRN(x, nsize=5, alpha=0.7, knorm=3),
        *(
            sym.L2Normalization(x, mode=mode, eps=0.3)
            for mode in ("instance", "channel", "spatial")
        ),
    ], {"x": (2, 6, 3, 5)}


def reductions():
    choices = product(
        (sym.sum, sym.mean, sym.max, sym.min, sym.prod), (None, 1, (0, -1), (0, 1, 2)), (0, 1)
    )
    outputs = [f(x, axis=axis, exclude=flag, keepdims=axis == 1) for f, axis, flag in choices]
    for axis, flag in product((None, 1, -1), (False, True)):
        outputs += [sym.argmax(x, axis=axis, keepdims=flag), sym.norm(x, ord=1 + flag, axis=axis)]
    for axis, flag in product((1, -1), (False, True)):
        outputs += [sym.argsort(x, axis, flag), sym.sort(x, axis, flag), sym.argmin(x, axis, flag)]
        outputs.append(sym.topk(x, axis, k=2, ret_typ="both", is_ascend=flag))
    return outputs, {"x": (2, 3, 4)}


def linear():
    outputs = [
        sym.dot(x, y),
        sym.dot(x, x, transpose_b=True),
        sym.dot(x, x, transpose_a=True),
        sym.dot(z, z),
        sym.dot(x, z),
        sym.dot(z, y),
    ]
    outputs += [sym.batch_dot(x, x, transpose_a=True), sym.linalg.gemm2(x, x, False, True, 0.5)]
    outputs += [sym.FullyConnected(x, num_hidden=5, flatten=flag) for flag in (False, True)]
    return outputs, {"x": (2, 3, 4), "y": (4, 2, 5), "z": (4,)}


def attention():
    own = contrib.interleaved_matmul_selfatt_qk(x, heads=2)
    cross = contrib.interleaved_matmul_encdec_qk(y, z, heads=2)
    return [
        contrib.interleaved_matmul_selfatt_valatt(x, own, heads=2),
        contrib.interleaved_matmul_encdec_valatt(z, cross, heads=2),
    ], {"x": (5, 3, 24), "y": (2, 3, 8), "z": (5, 3, 16)}


def movement():
    return [
        sym.transpose(x),
        sym.swapaxes(x, 0, 2),
        sym.concat(x, x),
        sym.stack(x, -x, axis=-2),
        sym.reverse(x, (0, 2)),
        sym.repeat(x, 2),
        sym.repeat(x, 3, 1),
        sym.tile(x, (2, 1)),
        sym.broadcast_to(y, (0, 3, 0, 2)),
        sym.broadcast_axis(y, (1, 3), (2, 3)),
        sym.broadcast_like(y, x, lhs_axes=(1,), rhs_axes=(3,)),
        sym.flatten(x),
        sym.reshape_like(x, y, lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=2),
        sym.squeeze(y, 1),
        sym.expand_dims(x, -1),
        sym.depth_to_space(x, 2),
        sym.space_to_depth(x, 2),
        *(
            sym.pad(x, mode, (0, 0, 0, 0, 1, 2, 3, 0), 1.5)
            for mode in ("constant", "edge", "reflect")
        ),
        sym.slice(x, (None, 1, -2), (None, None, None), (-1, 2, -1)),
        sym.slice(x, (1,), (None,)),
        sym.slice_axis(x, -1, -3, None),
        sym.slice_like(x, y, (1, 2)),
        sym.split(x, 4, squeeze_axis=True),
        sym.split(x, 1),
        sym.split_v2(x, (1, 4), axis=3),
        sym.split_v2(x, 2, axis=1),
        sym.split_v2(x, 1),
        sym.Crop(x, h_w=(3, 3), center_crop=True),
        sym.Crop(x, y, offset=(1, 2)),
    ], {"x": (2, 4, 4, 6), "y": (2, 1, 3, 1)}


def indexing():
    sequences = (sym.SequenceMask, sym.SequenceLast, sym.SequenceReverse)
    return [
        sym.Embedding(y, input_dim=4, output_dim=3),
        sym.take(x, y, 1),
        sym.take(x, y, -1, "wrap"),
        sym.pick(x, y),
        sym.pick(sym.swapaxes(x, 1, 2), y, axis=1, keepdims=True, mode="wrap"),
        sym.one_hot(y, 4, 2, -1),
        sym.gather_nd(x, sym.clip(y, 0, 1)),
        *(f(x) for f in sequences),
        *(f(x, z, True) for f in sequences),
        *(f(sym.swapaxes(x, 0, 1), z, True, axis=1) for f in sequences[:2]),
    ], {"x": (3, 2, 4), "y": [[0, 1.7], [-1, 3], [9, 2]], "z": [3, 2]}


def generators():
    row = x.reshape(-1)
    return [
        sym.arange(1, 7, 1.5, repeat=2),
        sym.arange(4, dtype="int32"),
        sym.full((2, 3), 0.7),
        sym.ones((2,), dtype="int32"),
        contrib.arange_like(x, 1, 0.5),
        contrib.arange_like(x, axis=-1),
        row + sym.arange(2, step=3, infer_range=True),
        x + sym.zeros((0, 3, 4)),
    ], {"x": (2, 3, 4)}


def resize():
    modes = ("to_even_down", "to_even_up", "to_odd_down", "to_odd_up")
    scales = {"scale_height": 1.5, "scale_width": 0.7}
    return [
        sym.UpSampling(x, scale=3, sample_type="nearest"),
        sym.UpSampling(
            x,
            sym.UpSampling(x, scale=2, sample_type="nearest"),
            scale=6,
            sample_type="nearest",
            multi_input_mode="sum",
        ),
        *(
            sym.UpSampling(
                x, sym.var(f"s{s}_weight"), scale=s, sample_type="bilinear", num_filter=3
            )
            for s in (2, 3)
        ),
        *(contrib.BilinearResize2D(x, mode=mode) for mode in modes),
        *(contrib.BilinearResize2D(x, mode=mode, **scales) for mode in ("size", "odd_scale")),
        *(
            contrib.BilinearResize2D(x, height=h, width=9, align_corners=a)
            for h, a in product((1, 3), (0, 1))
        ),
        *(contrib.AdaptiveAvgPooling2D(x, size) for size in (1, 3, (7, 4))),
        sym.SpatialTransformer(x, y, (4, 7), "affine", "bilinear"),
    ], {"x": (2, 3, 5, 6), "y": (2, 6)}


def deformable():
    window = {"kernel": (3, 3), "pad": (1, 1), "num_filter": 4, "num_deformable_group": 2}
    return [
        contrib.DeformableConvolution(x, y, **window, num_group=2),
        contrib.ModulatedDeformableConvolution(x, y, z, **window, no_bias=True),
    ], {"x": (1, 4, 5, 6), "y": (1, 36, 5, 6), "z": (1, 18, 5, 6)}


def recurrent():
    outputs = []
    for mode, both in product(("lstm", "gru", "rnn_relu", "rnn_tanh"), (False, True)):
        state = sym.zeros((2 + 2 * both, 0, 5)) if both else y
        states = {"state": state} | ({"state_cell": state} if mode == "lstm" else {})
        outputs.append(
            sym.RNN(
                x,
                **states,
                mode=mode,
                state_size=5,
                num_layers=2,
                bidirectional=both,
                state_outputs=True,
            )
        )
    outputs.append(mx.rnn.GRUCell(5).unroll(4, x, layout="TNC", merge_outputs=True)[0])
    return outputs, {"x": (4, 3, 6), "y": (2, 3, 5)}


def foreach():
    def step(row, states):
        state = sym.tanh(sym.dot(row + states[0], sym.var("step_weight", shape=(4, 4))))
        return state * (y + 1), [state]

    results, (last,) = contrib.foreach(step, x, [y])
    return [results, last], {"x": (5, 3, 4), "y": (3, 4)}


def regions():
    boxes = [
        [0, 1, 1, 9, 7],
        [1, -3, 2.5, 30, 5],
        [1, 4, 4, 4.2, 4.2],
        [0, 20, 20, 25, 25],
        [0, 2.9, 1, 7, 11],
    ]
    anchors = contrib.MultiBoxPrior(x, (0.2, 0.5), (2, 1, 0.3))
    return [
        sym.ROIPooling(x, y, (2, 3), 0.5),
        anchors,
        *(
            contrib.ROIAlign(x, y, (3, 2), 0.5, ratio, aligned=a)
            for ratio, a in product((-1, 2), (0, 1))
        ),
        contrib.MultiBoxPrior(x, clip=True, steps=(0.3, 0.2), offsets=(0.4, 0.6)),
        *(
            contrib.box_decode(anchors * 3, anchors, 0.1, 0.2, 0.3, 0.4, 0.5, f)
            for f in ("corner", "center")
        ),
    ], {"x": (2, 3, 6, 7), "y": boxes}


def proposals():
    """The image is smaller than the map. Few boxes survive the second, and so they repeat."""
    inputs = sym.sigmoid(x), y / 3, z
    common = {"scales": (1, 2.5), "ratios": (0.5, 1.5), "feature_stride": 8, "output_score": True}
    settings = [
        {"rpn_pre_nms_top_n": 60, "rpn_post_nms_top_n": 10, "rpn_min_size": 4},
        {"rpn_pre_nms_top_n": 12, "rpn_post_nms_top_n": 30, "rpn_min_size": 6, "threshold": 0.1},
    ]
    outputs = [result for own in settings for result in contrib.Proposal(*inputs, **common, **own)]
    return outputs, {"x": (1, 8, 7, 9), "y": (1, 16, 7, 9), "z": np.array([[50, 61, 1.5]])}


def box_nms():
    """Scores tie, some boxes are inverted, and one threshold leaves nothing."""
    starts = rng.uniform(0, 1, (2, 60, 2))
    columns = [rng.randint(-1, 3, (2, 60, 1)), rng.randint(0, 20, (2, 60, 1)) / 20, starts]
    rows = np.concatenate([*columns, starts + rng.uniform(-0.1, 0.8, starts.shape)], 2)
    variants = [
        {},
        {"id_index": 0},
        {"id_index": 0, "topk": 9, "background_id": 1},
        {"valid_thresh": 2},
        {"id_index": 0, "force_suppress": True, "valid_thresh": 0.3},
        {"topk": 400},
        {"in_format": "center", "out_format": "center"},
    ]
    return [contrib.box_nms(x, 0.3, **variant) for variant in variants], {"x": rows}


def multibox_detection():
    anchors = contrib.MultiBoxPrior(z, (0.3, 0.5), (1, 2))
    variants = [
        {},
        {"threshold": 0.4, "nms_topk": 7},
        {"force_suppress": True, "clip": False},
        {"nms_threshold": -1, "threshold": 0.4},
        {"threshold": 2},
    ]
    outputs = [contrib.MultiBoxDetection(sym.softmax(x, axis=1), y, anchors, **v) for v in variants]
    return outputs, {"x": (2, 4, 36), "y": (2, 144), "z": (2, 1, 3, 4)}


def numpy_mode():
    a, b, numpy = x.as_np_ndarray(), y.as_np_ndarray(), sym.np
    with mx.np_shape():
        return [
            a + b,
            2 - a,
            a / b,
            a % 1.5,
            numpy.abs(a) ** 0.5,
            a > b,
            a <= 0,
            numpy.maximum(a, b),
            numpy.where(a > 0, a, b),
            numpy.where(a > 0, a, 2.0),
            numpy.where(a > 0, 2.0, a),
            a.sum(axis=1),
            a.max(axis=(0, 2)),
            a.mean(axis=-1),
            a.std(axis=1, ddof=1),
            a.var(axis=0),
            numpy.argmax(a, 1),
            numpy.cumsum(a, 1),
            numpy.flip(a, 1),
            numpy.flip(a),
            a.T,
            numpy.concatenate([a, a], -1),
            numpy.concatenate([b, b], None),
            numpy.stack([a, a], 1),
            numpy.matmul(a, a.swapaxes(1, 2)),
            numpy.dot(a, a.swapaxes(1, 2)),
            a.reshape(4, -1),
            numpy.floor(a),
            sym.npx.reshape(a, (-5, -6, 2, -1)),
            sym.npx.reshape(a, (-1, -2), reverse=True),
            numpy.broadcast_to(b, (3, 4)),
            numpy.zeros_like(a),
            numpy.rint(a),
            numpy.clip(a, 0, 1),
        ], {"x": HALVES, "y": (4,)}


def numpy_makers():
    a, numpy = x.as_np_ndarray(), sym.np
    with mx.np_shape():
        return [
            *numpy.split(a, [1, 3], axis=2),
            *numpy.split(a, 2),
            numpy.arange(1, 7, 2),
            numpy.full((2, 3), 1.5),
            numpy.ones((2,)),
            numpy.squeeze(a.sum(axis=0, keepdims=True)),
            a.prod(axis=1),
            a.min(axis=0),
            numpy.argmin(a, 2),
            numpy.logical_not(a),
            numpy.fix(a),
            2**a,
            3 / (a + 9),
            2 % a,
            numpy.hypot(a, 2),
            a != 0,
            (a > 0).sum(axis=1),
            a.astype("int32") / 2,
        ], {"x": HALVES}


def rare():
    return [
        sym.Convolution_v1(x, kernel=(2, 3), num_filter=2, pad=(1, 1), stride=(2, 1)),
        sym.BatchNorm_v1(x),
        sym.reshape(x, target_shape=(4, 0)),
        sym.reshape(x, target_shape=(1, 0, 2), keep_highest=True),
        sym.SVMOutput(y),
        sym.batch_take(y, sym.cast(z, "int32")),
        sym.amp_cast(x, "float32"),
        sym.BilinearSampler(x, sym.GridGenerator(y, "affine", (3, 4))),
        sym.arccosh(x * x + 1),
        sym.LeakyReLU(x, act_type="rrelu")[0],
        sym.maximum(x, 0.5),
        sym.hypot(x, 2),
        sym.topk(y, k=0),
    ], {"x": (2, 3, 4, 5), "y": (2, 6), "z": [5, 1]}


def positions():
    """MXNet holds indices in floats. A product follows, as the runtime spares only what is last."""
    ranked = contrib.box_nms(sym.var("boxes"), overlap_thresh=0.2)
    grid = sym.GridGenerator(sym.var("theta"), "affine", (4, 500))
    outputs = [
        sym.Embedding(y, input_dim=1003, output_dim=4),
        sym.take(x, y, axis=3),
        sym.take(x, sym.argmax(sym.reshape(x, (12, -1)), axis=1), axis=3),
        sym.one_hot(y, 1003),
        sym.SequenceLast(sym.reshape(x, (-1, 4, 3)), y, use_sequence_length=True),
        contrib.BilinearResize2D(x, scale_height=1, scale_width=0.96),
        sym.BilinearSampler(x, grid),
        sym.slice_axis(ranked, 2, 2, 6),
    ]
    corners = rng.uniform(0, 0.9, (1, 700, 2))
    scores = rng.uniform(0.1, 1, (1, 700, 2))
    return [sym.FullyConnected(y, num_hidden=4, flatten=False) for y in outputs], {
        "x": (1, 2, 6, 1003),
        "y": [257, 515, 999, 3],
        "theta": [[0.9, 0, 0.05, 0.1, 0.8, 0]],
        "boxes": np.concatenate([scores, corners, corners + 0.1], 2),
    }


FAMILIES = (
    unary,
    binary,
    softmax,
    normalization,
    reductions,
    linear,
    attention,
    movement,
    indexing,
    generators,
    resize,
    deformable,
    recurrent,
    foreach,
    regions,
    proposals,
    box_nms,
    multibox_detection,
    numpy_mode,
    numpy_makers,
    rare,
    positions,
)


def cases():
    for family in FAMILIES:
        yield family.__name__, *family()
