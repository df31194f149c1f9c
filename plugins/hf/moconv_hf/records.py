"""The decoder, written once: from a family's description and a checkpoint to source records.

Nodes and their results have the names of the checkpoint's modules.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from moconv import ConversionError
from moconv.errors import within
from moconv.graph import Ints, Range, State, Tensor, types
from moconv.source import Port, SourceGraph, SourceNode
from moconv_hf.checkpoint import Checkpoint
from moconv_hf.decoder import Decoder, Experts, Layer
from moconv_hf.rope import Rope


class Records:
    """`graph` and `states` of one model."""

    def __init__(self, decoder: Decoder, checkpoint: Checkpoint) -> None:
        self._decoder, self._names, self._checkpoint = decoder, decoder.names, checkpoint
        self._prefix = decoder.names.prefix if checkpoint.has_prefix(decoder.names.prefix) else ""
        self._nodes: dict[str, SourceNode] = {}
        self._constants: dict[str, Tensor] = {}
        self._ropes: dict[Rope, str] = {}
        self.states: dict[str, State] = {}
        x, head = self._embedded()
        for at, layer in enumerate(decoder.layers):
            x = self._layer(at, layer, x)
        x = self._norm(self._prefix + self._names.final_norm, x, decoder.width)
        ends = {"divisor": decoder.logit_divisor, "cap": decoder.logit_cap}
        self._add("logits", "Logits", x, head, **ends)
        checkpoint.refuse_surplus()
        self.graph = SourceGraph(
            [*self._nodes.values()], self._ports(), ["logits"], self._constants
        )

    def _ports(self) -> list[Port]:
        batch, new = Range(name="batch"), Range(name="new")
        heads, size = self._decoder.key_value_heads, self._decoder.head_size
        cache = (Range(name="batch"), heads, Range(name="past"), size)
        return [
            Port("input_ids", types.i64, (batch, new)),
            Port("attention_mask", types.i64, (batch, Range(name="total"))),
            Port("position_ids", types.i64, (batch, new)),
            Port("beam_idx", types.i32, (batch,)),
            *(Port(name, types.f32, cache) for name in self.states),
        ]

    def _embedded(self) -> tuple[str, str]:
        """The first hidden state, and the weights of the last layer."""
        decoder, names = self._decoder, self._names
        tokens, head = f"{self._prefix}{names.tokens}.weight", f"{names.head}.weight"
        if decoder.is_tied:  # a checkpoint may hold either, or both
            tokens = tokens if tokens in self._checkpoint or head not in self._checkpoint else head
            head = head if head in self._checkpoint else tokens
        for name in (tokens, head):
            self._constants[name] = self._checkpoint.take(name, (decoder.vocabulary, decoder.width))
        module, scale = self._prefix + names.tokens, decoder.embedding_scale
        x = self._add(module, "Embedding", "input_ids", tokens, scale=scale)
        if decoder.learned_positions:
            module, shape = (
                self._prefix + names.positions,
                (decoder.learned_positions, decoder.width),
            )
            table = self._constant(
                f"{module}.weight", self._checkpoint.take(f"{module}.weight", shape)
            )
            places = self._add(module, "Embedding", "position_ids", table)
            x = self._add(f"{module}.sum", "Residual", x, places)
        return x, head

    def _layer(self, at: int, layer: Layer, x: str) -> str:
        names, width = self._names, self._decoder.width
        module = f"{self._prefix}{names.layers}.{at}"

        def norm(name: str, y: str) -> str:
            return self._norm(f"{module}.{name}", y, width) if name else y

        scale = self._decoder.residual_scale
        y = self._attention(f"{module}.{names.attention}", at, layer, norm(names.attention_norm, x))
        y = norm(names.after_attention_norm, y)
        x = self._add(f"{module}.attended", "Residual", x, y, scale=scale)
        y = norm(names.mlp_norm, x)
        if layer.experts:
            y = self._mixture(f"{module}.{layer.experts.module}", layer.experts, y)
        else:
            y = self._mlp(f"{module}.{names.mlp}", y)
        return self._add(module, "Residual", x, norm(names.after_mlp_norm, y), scale=scale)

    def _attention(self, module: str, at: int, layer: Layer, x: str) -> str:
        decoder, names, size = self._decoder, self._names, self._decoder.head_size
        heads = decoder.heads, decoder.key_value_heads, decoder.key_value_heads
        widths, has_bias = [count * size for count in heads], "query_key_value" in decoder.biases
        x = self._linear(module, names.query_key_value, x, decoder.width, widths, has_bias)
        parts = [f"{module}.{part}" for part in ("query", "key", "value")]
        self._nodes[parts[0]] = SourceNode(
            f"{module}.heads", "Heads", [x], [*parts], {"counts": heads}
        )
        for index, name in enumerate(names.query_key_norms):
            parts[index] = self._norm(f"{module}.{name}", parts[index], size)
        if layer.rope:
            angles = self._angles(layer.rope)
            parts[:2] = [self._add(f"{y}.turned", "Rope", y, *angles) for y in parts[:2]]
        key, value = self._cached(at, "key", parts[1]), self._cached(at, "value", parts[2])
        mask = f"mask.window_{layer.window}" if layer.window else "mask"
        self._add(mask, "CausalMask", "attention_mask", "input_ids", window=layer.window)
        scoring = {"scale": layer.scale, "cap": decoder.score_cap}
        x = self._add(f"{module}.context", "Attention", parts[0], key, value, mask, **scoring)
        has_bias = "attention_output" in decoder.biases
        return self._linear(
            module, [names.attention_output], x, widths[0], [decoder.width], has_bias
        )

    def _angles(self, rope: Rope) -> Sequence[str]:
        """cos and sin, which the layers with one kind of RoPE share."""
        name = self._ropes.setdefault(rope, f"rotary_emb.{len(self._ropes)}")
        outputs = [f"{name}.cos", f"{name}.sin"]
        self._nodes[name] = SourceNode(
            name, "RopeAngles", ["position_ids"], outputs, rope._asdict()
        )
        return outputs

    def _cached(self, at: int, kind: str, new: str) -> str:
        """The names are optimum's, by which some devices find the cache."""
        past, present = f"past_key_values.{at}.{kind}", f"present.{at}.{kind}"
        sizes = {"heads": self._decoder.key_value_heads, "head_size": self._decoder.head_size}
        empty = self._add(f"empty.{at}.{kind}", "EmptyCache", "input_ids", **sizes)
        self.states[past] = State(present, empty, past + present)
        return self._add(present, "Cache", past, "beam_idx", new)

    def _mlp(self, module: str, x: str) -> str:
        decoder, has_bias = self._decoder, "mlp" in self._decoder.biases
        widths = [decoder.inner_size] * (2 if decoder.is_gated else 1)
        x = self._linear(module, self._names.gate_up, x, decoder.width, widths, has_bias)
        operator = "GatedActivation" if decoder.is_gated else "Activation"
        x = self._add(f"{module}.act", operator, x, function=decoder.activation)
        return self._linear(module, [self._names.down], x, widths[0], [decoder.width], has_bias)

    def _mixture(self, module: str, experts: Experts, x: str) -> str:
        if experts.chosen > experts.total:
            raise ConversionError(
                f"it chooses {experts.chosen} of {experts.total} experts", "Check config.json."
            )
        width, inner, count = self._decoder.width, experts.inner_size, experts.total
        router = f"{module}.gate.weight"
        weights = [self._constant(router, self._checkpoint.take(router, (count, width)))]
        shapes = (inner, width), (inner, width), (width, inner)
        for name, shape in zip(experts.gate_up_down, shapes, strict=True):
            each = (f"{module}.experts.{at}.{name}.weight" for at in range(count))
            joined = self._joined(each, repeat(shape))
            stacked = Tensor(joined.type, (count, *shape), joined.data)
            weights.append(self._constant(f"{module}.experts.{name}.weight", stacked))
        choice = {"chosen": experts.chosen, "is_normalized": experts.is_normalized}
        return self._add(
            module, "Experts", x, *weights, function=self._decoder.activation, **choice
        )

    def _linear(
        self,
        module: str,
        parts: Sequence[str],
        x: str,
        inputs: int,
        widths: list[int],
        has_bias: bool,
    ) -> str:
        """One product for all the parts, whether or not the checkpoint has joined them."""
        widths = widths if len(parts) > 1 else [sum(widths)]
        name, has_inputs_first = f"{module}.{'+'.join(parts)}", self._decoder.has_inputs_first
        shapes = [(inputs, count) if has_inputs_first else (count, inputs) for count in widths]
        matrix = self._joined((f"{module}.{part}.weight" for part in parts), shapes)
        weights = [self._constant(f"{name}.weight", matrix)]
        if has_bias:
            bias = self._joined((f"{module}.{part}.bias" for part in parts), [(x,) for x in widths])
            weights.append(self._vector(f"{name}.bias", bias))
        return self._add(name, "Linear", x, *weights, has_inputs_first=has_inputs_first)

    def _norm(self, module: str, x: str, width: int) -> str:
        kind, epsilon = self._decoder.norm, self._decoder.epsilon
        names = [f"{module}.weight", f"{module}.bias"] if kind == "layer" else [f"{module}.weight"]
        vectors = [self._vector(name, self._checkpoint.take(name, (width,))) for name in names]
        if kind == "layer":
            return self._add(module, "LayerNorm", x, *vectors, epsilon=epsilon)
        return self._add(module, "RMSNorm", x, *vectors, epsilon=epsilon, from_one=kind != "rms")

    def _joined(self, names: Iterable[str], shapes: Iterable[Ints]) -> Tensor:
        parts = {
            name: self._checkpoint.take(name, x) for name, x in zip(names, shapes, strict=False)
        }
        with within(repr(next(iter(parts)))):
            return Tensor.joined(list(parts.values()))

    def _vector(self, name: str, tensor: Tensor) -> str:
        """In float32, which takes next to no room, and lets the runtime fuse it."""
        return self._constant(name, Tensor.of(tensor.read().astype(np.float32)))

    def _constant(self, name: str, tensor: Tensor) -> str:
        self._constants[name] = tensor
        return name

    def _add(self, name: str, operator: str, *inputs: str, **attributes: Any) -> str:
        self._nodes[name] = SourceNode(name, operator, inputs, [name], attributes)
        return name
