"""Operators against TensorFlow."""

from inspect import signature

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, given
from hypothesis import strategies as st
from tensorflow.python.framework import op_def_registry

from moconv import ConversionError
from moconv.testing import normal
from moconv_tf import operators
from moconv_tf.extractors import ALL
from tests.support.tf_models import Frozen, raw, v1

DEFINED = [
    (e, op)
    for e in ALL
    if (op := op_def_registry.get(e.operator)) and e.operator not in ("If", "While")
]
X, Y = normal(2, 3, 4), normal(3, 1, seed=1)
INTEGERS = np.arange(-12, 12, dtype=np.int32).reshape(2, 3, 4) * 7 % 23 - 11
DIVISORS = np.array([[3], [-4], [7]], np.int32)


@pytest.mark.parametrize(("extractor", "definition"), DEFINED, ids=lambda x: getattr(x, "name", ""))
def test_attributes_defaults_and_outputs_are_tensorflows(extractor, definition):
    parameters = signature(extractor.function).parameters
    for attribute in definition.attr:
        is_type = "type" in attribute.type
        if attribute.name in operators.HINTS or (
            is_type and attribute.name not in operators.RESULT_TYPES
        ):
            continue
        ours = parameters[attribute.name].default
        if attribute.HasField("default_value"):
            kind = attribute.default_value.WhichOneof("value")
            theirs = getattr(attribute.default_value, kind)
            assert ours is not parameters[attribute.name].empty
            if kind in ("i", "f", "b") and ours is not None:
                assert ours == pytest.approx(theirs), attribute.name
            elif kind == "s":
                assert ours == theirs.decode().replace("NDHWC", "NHWC")
            elif kind == "type":
                assert ours.numpy == tf.as_dtype(theirs).real_dtype.as_numpy_dtype
    names = [output.name for output in definition.output_arg]
    assert operators.OUTPUT_NAMES.get(definition.name, names[:1])[: len(names)] == names


UNARY = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv IsFinite
    IsInf IsNan L2Loss Log Log1p Neg OnesLike Rank Reciprocal Relu Relu6 Rint Round Rsqrt Selu
    Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Square Tan Tanh ZerosLike"""
BINARY = """
    Add AddV2 Div Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum Minimum
    Mod Mul NotEqual SquaredDifference Sub TruncateDiv TruncateMod"""


def positional(operator):
    names = [argument.name for argument in op_def_registry.get(operator).input_arg]
    return lambda *inputs: getattr(raw, operator)(**dict(zip(names, inputs, strict=True)))


@pytest.mark.parametrize("operator", UNARY.split())
def test_unary(operator):
    x = np.abs(X) + 1 if operator in ("Acosh", "Log", "Log1p", "Rsqrt", "Sqrt") else X * 3
    Frozen(positional(operator), np.tanh(X) if operator in ("Acos", "Asin", "Atanh") else x).check()


@pytest.mark.parametrize("operator", ["Expm1", "Log1p"])
def test_small_arguments_are_not_lost(operator):
    Frozen(lambda x: positional(operator)(x) / x, np.float32([1e-9, -3e-6, 1e-3, -0.011])).check()


@pytest.mark.parametrize("operator", BINARY.split())
@pytest.mark.parametrize("arrays", [(X * 4, Y), (INTEGERS, DIVISORS)], ids=["float", "int"])
def test_binary(operator, arrays):
    Frozen(positional(operator), *arrays).check()


@pytest.mark.parametrize(
    "operator", ["Atan2", "DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "ApproximateEqual"]
)
def test_zeros_in_operands(operator):
    a, b = np.float32(np.meshgrid([-2, 0, 3], [0.5, 3] if operator[0] == "X" else [-1, 0, 3]))
    Frozen(positional(operator), a, b).check()


INDICES = np.int32([[1, 2], [0, 0], [1, 2]])
CASES = {
    "reductions": lambda x: [
        reduce(x, axes, keepdims=keep)
        for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min)
        for axes, keep in ((None, False), ([], False), ([0, -1], True), (1, False))
    ],
    "ranking": lambda x: [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32), *tf.math.top_k(x, 3)],
    "cumsum": lambda x: [tf.cumsum(x, 1), tf.cumsum(x, -1, exclusive=True, reverse=True)],
    "joining": lambda x: [
        tf.stack([x, -x], -2),
        tf.concat([x, x], -1),
        *tf.unstack(x, axis=2),
        tf.add_n([x] * 3),
    ],
    "splitting": lambda x: [
        *tf.split(x, 2, -1),
        *tf.split(x, [1, -1], 1),
        tf.slice(x, [1, 0, 1], [-1, 2, -1]),
    ],
    "padding": lambda x: [
        tf.pad(x, [[0, 1], [2, 0], [1, 1]], mode, constant_values=5)
        for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    ],
    "reordering": lambda x: [
        tf.reverse(x, [0, -1]),
        tf.roll(x, [1, -6], [1, 2]),
        tf.roll(x, 2, -1),
        tf.transpose(x),
        tf.reverse_sequence(x, [2, 0, 1], seq_axis=2, batch_axis=1),
    ],
    "repeating": lambda x: [
        tf.tile(x, [2, 1, 3]),
        tf.broadcast_to(x, [2, 2, 3, 4]),
        tf.repeat(x, 2, axis=1),
    ],
    "gathering": lambda x: [
        tf.gather(x, 1, axis=-1),
        tf.gather(x, INDICES, axis=1),
        tf.gather_nd(x, INDICES),
        tf.gather(x, INDICES[:2], axis=2, batch_dims=1),
        tf.gather(x, INDICES[:2], batch_dims=-1),
    ],
    "scattering": lambda x: [
        *(
            scatter(x, INDICES, x[0])
            for scatter in (
                tf.tensor_scatter_nd_add,
                tf.tensor_scatter_nd_sub,
                tf.tensor_scatter_nd_max,
                tf.tensor_scatter_nd_min,
            )
        ),
        tf.tensor_scatter_nd_update(x, INDICES[:2], x[0, :2]),
        tf.scatter_nd(INDICES, x[0], [2, 5, 4]),
    ],
    "segments": lambda x: [
        tf.math.unsorted_segment_sum(x, [[0, -1, 3], [3, 0, 0]], 5),
        tf.math.segment_sum(x[0], [0, 0, 2]),
    ],
    "masking": lambda x: [
        tf.where(x > 0),
        tf.boolean_mask(x, x[..., 0] > 0),
        v1.where(x[:, 0, 0] > 0, x, -x),
        tf.where(x > 0, x, 1),
        tf.linalg.band_part(x, 1, 0),
        tf.linalg.band_part(x, -1, 1),
        tf.reduce_any(x > 5, 1),
        tf.reduce_all(x > -9),
    ],
    "shapes": lambda x: [
        tf.fill(tf.shape(x)[1:], x[0, 0, 0]),
        tf.range(1, tf.size(x), 5),
        *tf.shape_n([x, x[0]], tf.int64),
        tf.broadcast_dynamic_shape(tf.shape(x[:, :1]), [5, 1]),
        tf.reshape(x, [tf.shape(x)[0], -1]),
        tf.one_hot(tf.shape(x) - 3, 3, axis=0),
        tf.math.invert_permutation(tf.shape(x) % 3),
    ],
    "products": lambda x: [
        tf.matmul(x, x, transpose_b=True),
        tf.matmul(x[0], x, transpose_a=True),
        tf.tensordot(x, x[0], [[2], [1]]),
    ],
    "blocks": lambda x: [
        tf.space_to_batch(x, [2, 3], [[1, 0], [0, 2]]),
        tf.batch_to_space(x, [2], [[1, 2]]),
    ],
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("x", [X, INTEGERS % 5 - 2], ids=["float", "int"])
@pytest.mark.parametrize("dynamic", [(), (0, 1)])
def test_a_family(name, x, dynamic):
    Frozen(CASES[name], x, dynamic=dynamic).check()


def test_normalizations():
    def function(x):
        scale, offset, mean, variance = (normal(4, seed=seed) ** 2 for seed in range(4))
        return [
            v1.nn.fused_batch_norm(x, scale, offset)[0],
            v1.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0],
            tf.nn.lrn(x),
            tf.nn.lrn(x, 1, bias=0.3, alpha=0.2, beta=0.75),
            tf.nn.softmax(x, 1),
            tf.nn.log_softmax(x),
            tf.nn.leaky_relu(x),
            tf.nn.gelu(x),
            tf.einsum("b...c,cd->bd...", x, normal(4, 2)),
        ]

    Frozen(function, normal(2, 3, 5, 4)).check()


LIMIT = st.none() | st.integers(-7, 7)
ENTRY = st.one_of(
    st.builds(slice, LIMIT, LIMIT, st.sampled_from([None, 1, 2, -1, -3])),
    st.integers(-3, 2),
    st.sampled_from([None, ...]),
)


@given(st.lists(ENTRY, min_size=1, max_size=5), st.sampled_from([(), (0, 1, 2, 3)]), st.booleans())
def test_strided_slice(index, dynamic, is_computed):
    assume(index.count(...) <= 1 and sum(entry not in (None, ...) for entry in index) <= 4)

    def function(x, zero):
        def given(n):
            return n + zero if is_computed and isinstance(n, int) else n

        return x[
            tuple(
                slice(given(e.start), given(e.stop), given(e.step))
                if isinstance(e, slice)
                else given(e)
                for e in index
            )
        ]

    Frozen(function, normal(3, 4, 5, 3), np.int32(0), dynamic=dynamic).check(tolerance=0)


@given(st.floats(-3, 0.5), st.floats(0.1, 4), st.integers(2, 8), st.booleans())
def test_fake_quant(low, width, bits, narrow):
    def function(x):
        quantization = tf.quantization
        lows = np.float32([low, -1, 0, -0.1])
        return [
            quantization.fake_quant_with_min_max_args(x, low, low + width, bits, narrow),
            quantization.fake_quant_with_min_max_vars_per_channel(
                x, lows, lows + width, bits, narrow
            ),
        ]

    Frozen(function, X).check()


def test_fake_quant_rounds_ties_up():
    Frozen(
        lambda x: raw.FakeQuantWithMinMaxArgs(inputs=x, min=0, max=255),
        np.float32([0.5, 1.5, 2.5, 200.5]),
    ).check()


def boxes_and_scores(seed, *shape):
    random = np.random.default_rng(seed)
    corners = random.uniform(-0.1, 0.8, (*shape, 2))
    boxes = np.concatenate([corners, corners + random.uniform(0.1, 0.5, corners.shape)], -1)
    return boxes.astype(np.float32), random.uniform(-0.2, 1, shape).astype(np.float32)


@given(
    st.integers(0, 25),
    st.integers(0, 30),
    st.sampled_from([0, 0.2, 0.6]),
    st.sampled_from([0, 0.3]),
    st.booleans(),
)
def test_non_max_suppression(count, most, overlap, sigma, padded):
    def function(boxes, scores):
        common = {
            "boxes": boxes,
            "scores": scores,
            "max_output_size": most,
            "iou_threshold": overlap,
        }
        more = common | {"score_threshold": 0.2, "pad_to_max_output_size": padded}
        return [
            raw.NonMaxSuppression(**common),
            raw.NonMaxSuppressionV2(**common),
            raw.NonMaxSuppressionV3(**common, score_threshold=0.9),
            *raw.NonMaxSuppressionV4(**more),
            *raw.NonMaxSuppressionV5(**more, soft_nms_sigma=sigma),
        ]

    Frozen(function, *boxes_and_scores(count + most, count), dynamic=(0,)).check()


@given(
    st.integers(1, 6),
    st.integers(1, 40),
    st.sampled_from([0, 0.5, 2]),
    st.lists(st.booleans(), min_size=3, max_size=3),
)
def test_combined_suppression(per_class, most, least, flags):
    boxes, scores = boxes_and_scores(most, 2, 9, 3)

    def function(boxes, scores):
        return list(
            tf.image.combined_non_max_suppression(
                boxes, scores, per_class, most, 0.3, least, *flags[1:]
            )
        )

    Frozen(function, boxes[:, :, :1] if flags[0] else boxes, scores, dynamic=(0,)).check()


@pytest.mark.parametrize("peephole", [False, True])
def test_block_lstm(peephole):
    def function(x, c):
        parameters = {"w": normal(7, 16), "b": normal(16), "use_peephole": peephole}
        parameters |= {name: normal(4, seed=at) for at, name in enumerate(("wci", "wcf", "wco"))}
        parameters |= {"cs_prev": c * 4, "h_prev": -c}
        whole = [
            op(seq_len_max=np.int64(5), x=x, **parameters)
            for op in (raw.BlockLSTM, raw.BlockLSTMV2)
        ]
        return whole, raw.LSTMBlockCell(x=x[0], **parameters)

    Frozen(function, normal(5, 2, 3), normal(2, 4)).check()


def test_what_is_not_honoured_is_refused():
    with pytest.raises(ConversionError, match="along the batch or the channels"):
        Frozen(lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), normal(1, 2, 2, 4))
    with pytest.raises(ConversionError, match=r"(?s)unsupported operators.*Lgamma.*Unique"):
        Frozen(lambda x: tf.unique(tf.math.lgamma(x)), normal(4))
