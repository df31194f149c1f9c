"""The operators of com.microsoft, against onnxruntime."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from ml_dtypes import int4

from moconv.testing import normal, run
from tests.support.onnx_models import Fed, by_onnxruntime, check, convert, one_node


def fused(operator, *operands, **attributes):
    return one_node(operator, *operands, domain="com.microsoft", **attributes)


def integers(*shape, dtype=np.uint8, below=128):
    return np.random.default_rng(shape).integers(0, below, shape).astype(dtype)


def tables(length, pairs):
    return np.cos(normal(length, pairs)), np.sin(normal(length, pairs))


X, IDS = normal(2, 5, 16), integers(2, 5, dtype=np.int32, below=7)
PADDING = np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
GAMMA, BETA, BIAS = (normal(16, seed=at) for at in range(3))
GRID, OTHER = (np.float32(0.021), np.uint8(60)), (np.float32(0.047), np.uint8(101))
BYTES, IMAGE = integers(2, 5, 16), integers(2, 4, 6, 6)
FLOAT_CASES = [
    ("Gelu", [X], {}),
    ("BiasGelu", [X, BIAS], {}),
    ("FastGelu", [X, BIAS], {}),
    ("QuickGelu", [X], {}),
    ("FusedMatMul", [X, normal(5, 2, 3)], {"transA": 1, "transBatchB": 1, "transBatchA": 0}),
    ("FusedMatMul", [X, normal(2, 5, 16)], {"transB": 1, "transBatchA": 1, "transBatchB": 1}),
    ("FusedGemm", [X[0], normal(16, 16), BIAS], {"activation": "Tanh", "alpha": 0.5}),
    (
        "FusedGemm",
        [X[0], normal(16, 3)],
        {"activation": "HardSigmoid", "activation_alpha": 0.1, "activation_beta": 0.3},
    ),
    (
        "FusedConv",
        [normal(1, 2, 5, 5), normal(3, 2, 3, 3), normal(3), Fed(normal(1, 3, 3, 3))],
        {"activation": "Relu"},
    ),
    ("NhwcMaxPool", [IMAGE], {"kernel_shape": [2, 3]}),
    ("SkipLayerNormalization", [X, Fed(normal(5, 16)), GAMMA, BETA, BIAS], {}),
    ("SkipSimplifiedLayerNormalization", [X, Fed(-X / 3), GAMMA, BIAS], {}),
    (
        "EmbedLayerNormalization",
        [
            IDS,
            Fed(IDS % 2),
            normal(7, 16),
            normal(9, 16),
            normal(2, 16),
            GAMMA,
            BETA,
            Fed(PADDING),
            Fed(IDS),
        ],
        {"outputs": 3},
    ),
    (
        "EmbedLayerNormalization",
        [IDS, None, normal(7, 16), normal(9, 16), None, GAMMA, BETA],
        {"outputs": 2},
    ),
    (
        "QEmbedLayerNormalization",
        [
            IDS,
            Fed(IDS % 2),
            integers(7, 16),
            integers(9, 16),
            integers(2, 16),
            integers(16),
            integers(16),
            Fed(PADDING),
            *[GRID[0]] * 5,
            *[GRID[1]] * 5,
        ],
        {"outputs": 2},
    ),
    ("RotaryEmbedding", [X, Fed(np.array([2])), *tables(9, 4)], {}),
    (
        "RotaryEmbedding",
        [X, Fed(IDS.astype(int)), *tables(9, 2)],
        {"num_heads": 2, "rotary_embedding_dim": 4, "interleaved": 1},
    ),
    ("RotaryEmbedding", [normal(2, 3, 5, 8), Fed(IDS.astype(int)), *tables(9, 4)], {}),
    ("DynamicQuantizeMatMul", [X, integers(16, 16), GAMMA, integers(16), BIAS], {}),
    (
        "MatMulIntegerToFloat",
        [BYTES, integers(16, 16), GRID[0], GAMMA, GRID[1], integers(16), BIAS],
        {},
    ),
    (
        "QGemm",
        [BYTES[0], *GRID, integers(16, 16), GAMMA, integers(16), integers(16, dtype=np.int32)],
        {"transB": 1, "alpha": 0.5},
    ),
    (
        "QAttention",
        [
            BYTES,
            integers(16, 48),
            normal(48),
            GRID[0],
            np.float32(0.01),
            Fed(PADDING),
            GRID[1],
            GRID[1],
        ],
        {"num_heads": 2},
    ),
    (
        "GatherBlockQuantized",
        [
            Fed(IDS),
            integers(7, 32, dtype=int4, below=16),
            normal(7, 2),
            integers(7, 2, dtype=int4, below=16),
        ],
        {"block_size": 16},
    ),
    (
        "GatherBlockQuantized",
        [Fed(IDS), integers(7, 24, below=256), normal(7, 3), integers(7, 2, below=256)],
        {"block_size": 16},
    ),
    (
        "GatherBlockQuantized",
        [Fed(IDS), integers(7, 32, below=256), normal(7, 2)],
        {"block_size": 16, "bits": 8},
    ),
]


@pytest.mark.parametrize(("operator", "operands", "attributes"), FLOAT_CASES)
def test_operator(operator, operands, attributes):
    model, feed = fused(operator, *operands, **attributes)
    if operator == "GatherBlockQuantized":  # its constant comes first
        model.graph.node[0].input[:2] = ["x1", "x0"]
    check(model, feed)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes"),
    [
        ("QLinearAdd", [BYTES, *GRID, integers(16), *OTHER, *OTHER], {}),
        ("QLinearMul", [BYTES, *GRID, Fed(integers(5, 1)), *GRID, *OTHER], {}),
        ("QLinearSigmoid", [BYTES, *OTHER, np.float32(1 / 256), np.uint8(0)], {}),
        ("QLinearLeakyRelu", [BYTES, *GRID, *OTHER], {"alpha": 0.3}),
        ("QLinearSoftmax", [BYTES, *OTHER, np.float32(1 / 256), np.uint8(0)], {"opset": 13}),
        ("QLinearGlobalAveragePool", [IMAGE, *OTHER, *GRID], {"channels_last": 1}),
        ("QLinearAveragePool", [IMAGE, *OTHER, *GRID], {"kernel_shape": [3, 3], "pads": [1] * 4}),
        ("QLinearWhere", [BYTES > 60, BYTES, *GRID, BYTES // 2, *OTHER, *GRID], {}),
        ("QLinearConv", [IMAGE, *GRID, integers(3, 6, 2, 2), *GRID, *OTHER], {"channels_last": 1}),
    ],
)
def test_a_quantized_result_is_within_one_step(operator, operands, attributes):
    attributes = dict(attributes)
    opset = attributes.pop("opset", None)
    model, feed = fused(operator, *operands, **attributes)
    if opset:
        model.graph.node[0].attribute.add(name="opset", i=opset, type=2)
    (got,), (want,) = run(convert(model)[1], feed), by_onnxruntime(model, feed)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert np.abs(got.astype(int) - want).max() <= 1 and np.mean(got == want) > 0.9


def test_a_dynamically_quantized_lstm_is_within_its_own_rounding():
    grid = np.float32([0.004, 0.003]), np.uint8([64, 60])
    operands = X, integers(2, 16, 12), integers(2, 3, 12), normal(2, 24), *[None] * 4, *grid, *grid
    model, feed = fused("DynamicQuantizeLSTM", *operands, hidden_size=3, direction="bidirectional")
    check(model, feed, tolerance=0.03)


@given(
    st.sampled_from([2, 4, 8]),
    st.sampled_from([64, 48, 40]),
    st.sampled_from([None, "packed", "float"]),
    st.booleans(),
)
def test_matmul_nbits(bits, depth, zeros, is_reordered):
    blocks = -(-depth // 16)
    zero_points = {
        None: None,
        "packed": integers(6 * -(-blocks * bits // 8), below=256),
        "float": normal(6 * blocks) if bits == 4 else None,
    }[zeros]
    # With both g_idx and packed zero points, onnxruntime departs from its own formula.
    is_reordered = is_reordered and (bits, depth) == (4, 64) and zeros != "packed"
    owners = integers(depth, dtype=np.int32, below=blocks) if is_reordered else None
    weights = integers(6, blocks, 2 * bits, below=256)
    operands = normal(2, 3, depth), weights, normal(6 * blocks), zero_points, owners, normal(6)
    check(*fused("MatMulNBits", *operands, K=depth, N=6, bits=bits, block_size=16))


@pytest.mark.parametrize("kind", [0, 1])
def test_matmul_bnb4(kind):
    operands = normal(3, 20), integers(70, below=256), normal(9)
    check(*fused("MatMulBnb4", *operands, K=20, N=7, block_size=16, quant_type=kind))


MASKS = {
    None: lambda total: None,
    "ends": lambda total: Fed(np.int32([total - 1, total])),
    "ends and starts": lambda total: Fed(np.int32([total - 1, total, 0, 1])),
    "keys": lambda total: Fed((np.arange(total) < [[total - 2], [total]]).astype(np.int32)),
    "pairs": lambda total: Fed(
        integers(2, 5, total, dtype=np.int32, below=2) | (np.arange(total) == 0)
    ),
}


@given(
    st.sampled_from(list(MASKS)),
    st.sampled_from([0, 3]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_attention(mask, past, is_causal, has_bias, is_projected):
    assume(mask != "ends and starts" or (is_projected and not is_causal))
    assume(not (is_projected and past and has_bias))  # onnxruntime takes only one of the two
    mask, bias = MASKS[mask](past + 5), Fed(normal(1, 2, 5, past + 5)) if has_bias else None
    attributes = {"num_heads": 2, "unidirectional": int(is_causal), "scale": 0.3 * has_bias or None}
    if is_projected:
        cache = Fed(normal(2, 2, 2, past, 8)) if past else None
        operands = X, normal(16, 48) / 4, normal(48), mask, cache, bias
        check(*fused("Attention", *operands, outputs=1 + bool(past), **attributes))
    else:
        caches = [Fed(normal(2, 2, past, 8, seed=at)) for at in range(2 * bool(past))]
        operands = X, Fed(np.cos(X)), Fed(-X), normal(48), mask, bias, *caches
        check(*fused("MultiHeadAttention", *operands, outputs=1 + len(caches), **attributes))


def test_cross_attention_takes_keys_with_heads():
    keys, values = (Fed(normal(2, 2, 7, 8, seed=at)) for at in range(2))
    check(*fused("MultiHeadAttention", X, keys, values, normal(48), num_heads=2))


@given(st.data(), st.sampled_from(["prompt", "token", "tokens", "buffer"]))
def test_group_query_attention(data, stage):
    def sometimes(value):
        return value if data.draw(st.booleans()) else None

    count, room, last = {
        "prompt": (4, 0, [3, 3]),
        "token": (1, 5, [5, 3]),
        "tokens": (3, 5, [7]),
        "buffer": (1, 9, [2, 5]),
    }[stage]
    batch, total, is_rotary = len(last), max(last) + 1, data.draw(st.booleans())
    parts = [normal(batch, count, 16 * heads, seed=at) for at, heads in enumerate((4, 2, 2))]
    is_past = np.arange(room)[:, None] <= np.reshape(last, (-1, 1, 1, 1)) - count
    operands = [
        *(sometimes([np.concatenate(parts, 2), None, None]) or map(Fed, parts)),
        *(Fed(normal(batch, 2, room, 16, seed=at) * is_past) for at in range(2)),
        Fed(np.int32(last)),
        Fed(np.array(total, np.int32)),
        *(tables(12, 8) if is_rotary else [None, None]),
        None,
        sometimes(Fed(normal(batch, 1, count, total))),
        sometimes(normal(4)),
    ]
    check(*fused(
        "GroupQueryAttention", *operands, outputs=3, num_heads=4, kv_num_heads=2,
        do_rotary=int(is_rotary), rotary_interleaved=sometimes(1), local_window_size=sometimes(2),
        softcap=sometimes(1.5), scale=sometimes(0.4), smooth_softmax=sometimes(1),
        dynamic=sometimes(["x3", "x4"]) or (),
    ))  # fmt: skip
