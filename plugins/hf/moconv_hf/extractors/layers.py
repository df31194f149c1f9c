"""Embeddings, norms and MLPs. Hidden states are float32 [batch, length, width]."""

from collections.abc import Callable

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, full, size, vector
from moconv.lowerings.normalization import layer_norm, rms_norm
from moconv.plugin import Extractors
from moconv_hf.extractors.conventions import fixed_size

extractor = Extractors()

_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "silu": lambda x: x * ops.Sigmoid(x),
    "relu": ops.ReLU,
    "gelu": ops.Gelu,
    "gelu_tanh": lambda x: ops.Gelu(x, approximation_mode="TANH"),
}


def _times(x: Value, scale: float) -> Value:
    return x if scale == 1 else x * scale


@extractor("Embedding")
def embedding(ids: Value, table: Value, *, scale: float = 1) -> Value:
    return _times(ops.Gather(cast(table, types.f32), ids, 0), scale)


@extractor("Residual")
def residual(x: Value, change: Value, *, scale: float = 1) -> Value:
    return x + _times(change, scale)


@extractor("RMSNorm")
def rms(x: Value, gain: Value, *, epsilon: float, from_one: bool) -> Value:
    return rms_norm(x, [-1], epsilon) * (gain + 1 if from_one else gain)


@extractor("LayerNorm")
def layer(x: Value, gain: Value, bias: Value, *, epsilon: float) -> Value:
    return layer_norm(x, [-1], epsilon) * gain + bias


@extractor("Linear")
def linear(
    x: Value, weights: Value, bias: Value | None = None, *, has_inputs_first: bool = False
) -> Value:
    y = ops.MatMul(x, cast(weights, types.f32), transpose_b=not has_inputs_first)
    return y if bias is None else y + bias


@extractor("Activation")
def activation(x: Value, *, function: str) -> Value:
    return _FUNCTIONS[function](x)


@extractor("GatedActivation")
def gated_activation(x: Value, *, function: str) -> Value:
    gate, up = ops.VariadicSplit(x, -1, [fixed_size(x, -1) // 2, -1])
    return _FUNCTIONS[function](gate) * up


@extractor("Experts")
def experts(
    x: Value, router: Value, gate: Value, up: Value, down: Value, *, function: str, chosen: int,
    is_normalized: bool,
) -> Value:  # fmt: skip
    """Every expert's result times its share, which is 0 unless the router chooses it.

    The runtime knows this form, and computes only the chosen ones.
    """
    count, width = fixed_size(gate, 0), fixed_size(gate, 2)
    tokens = ops.Reshape(x, [-1, width])
    best, places = ops.TopK(
        ops.Softmax(linear(tokens, router), axis=1), chosen, axis=-1, mode="max"
    )
    if is_normalized:
        best = best / ops.ReduceSum(best, [-1], keep_dims=True)
    zeros = full(vector(size(tokens, 0), count), 0, types.f32)
    shares = ops.Transpose(ops.ScatterElementsUpdate(zeros, places, best, 1), [1, 0])
    copies = ops.Reshape(ops.Tile(tokens, [count, 1]), [count, -1, width])
    results = linear(_FUNCTIONS[function](linear(copies, gate)) * linear(copies, up), down)
    results = ops.Reshape(results, vector(count, size(x, 0), -1, width))
    shares = ops.Unsqueeze(ops.Reshape(shares, vector(count, size(x, 0), -1)), [3])
    return ops.ReduceSum(results * shares, [0])


@extractor("Logits")
def logits(x: Value, weights: Value, *, divisor: float, cap: float) -> Value:
    """The divisor goes first, since genai spares the earlier tokens only in these two forms."""
    y = linear(_times(x, 1 / divisor), weights)
    return ops.Tanh(y / cap) * cap if cap else y
