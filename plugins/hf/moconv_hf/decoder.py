"""How a family describes its models. A plugin that adds one needs only this module."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from moconv_hf import rope
from moconv_hf.files.config import Config

__all__ = ["Config", "Decoder", "Experts", "Family", "Layer", "Names", "like_llama", "windows"]

ACTIVATIONS = {
    "silu": "silu", "swish": "silu", "relu": "relu", "gelu": "gelu", "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh",
}  # fmt: skip
_MOST_LAYERS = 1000
_LARGEST_HEAD = 4096


class Names(NamedTuple):
    """The modules of a checkpoint. From `attention_norm` on, they lie within a layer.

    Where several are listed, their weights are joined, so that one product computes them all.
    """

    prefix: str = "model."
    """Before all but `head`, unless the checkpoint is of the bare decoder."""
    tokens: str = "embed_tokens"
    positions: str = ""
    layers: str = "layers"
    final_norm: str = "norm"
    head: str = "lm_head"
    attention_norm: str = "input_layernorm"
    attention: str = "self_attn"
    query_key_value: Sequence[str] = ("q_proj", "k_proj", "v_proj")
    query_key_norms: Sequence[str] = ()
    attention_output: str = "o_proj"
    after_attention_norm: str = ""
    mlp_norm: str = "post_attention_layernorm"
    mlp: str = "mlp"
    gate_up: Sequence[str] = ("gate_proj", "up_proj")
    down: str = "down_proj"
    after_mlp_norm: str = ""


class Experts(NamedTuple):
    """A mixture of MLPs, of which a router chooses some for each token."""

    total: int
    chosen: int
    inner_size: int
    is_normalized: bool
    """The shares of the chosen ones add up to 1."""
    module: str = "mlp"
    gate_up_down: Sequence[str] = ("gate_proj", "up_proj", "down_proj")


class Layer(NamedTuple):
    scale: float
    """The factor of the attention scores."""
    rope: rope.Rope | None
    window: int = 0
    """How many keys a query sees, its own included. 0 is all."""
    experts: Experts | None = None


class Decoder(NamedTuple):
    """A model. A cap `c` stands for `c * tanh(x / c)`, and 0 for none."""

    vocabulary: int
    width: int
    heads: int
    key_value_heads: int
    head_size: int
    inner_size: int
    layers: Sequence[Layer]
    activation: str
    epsilon: float
    is_tied: bool
    names: Names = Names()
    norm: Literal["rms", "rms_from_one", "layer"] = "rms"
    """`rms_from_one` multiplies by 1 + weight."""
    biases: Sequence[Literal["query_key_value", "attention_output", "mlp"]] = ()
    is_gated: bool = True
    has_inputs_first: bool = False
    """The layers' matrices are [inputs, outputs]."""
    learned_positions: int = 0
    embedding_scale: float = 1
    residual_scale: float = 1
    logit_divisor: float = 1
    score_cap: float = 0
    logit_cap: float = 0

    def with_layers(self, **each: Sequence[Any]) -> "Decoder":
        """With some fields of `Layer` replaced, by a value for each layer."""
        layers = [
            layer._replace(**{field: values[at] for field, values in each.items()})
            for at, layer in enumerate(self.layers)
        ]
        return self._replace(layers=layers)


class Family(NamedTuple):
    """The models whose config.json has this `model_type`."""

    model_type: str
    describe: Callable[[Config], Decoder]
    defaults: Mapping[str, Any] = {}
    """What transformers takes for the keys that a config leaves out."""


def layer_count(config: Config, key: str = "num_hidden_layers") -> int:
    if config.count(key) > _MOST_LAYERS:
        raise config.wrong(key, f"at most {_MOST_LAYERS}")
    return config.count(key)


def like_llama(
    config: Config,
    rope_parameters: Mapping[str, Any] | None = None,
    may_turn_part: bool = False,
    **differences: Any,
) -> Decoder:
    """What Llama's keys describe, with some fields of `Decoder` replaced."""
    width, heads = config.count("hidden_size"), config.count("num_attention_heads")
    head_size = config.count("head_dim", width // heads)
    if head_size > _LARGEST_HEAD:
        raise config.wrong("head_dim", f"heads of at most {_LARGEST_HEAD} features")
    if heads % config.count("num_key_value_heads", heads):
        raise config.wrong("num_key_value_heads", f"a divisor of {heads}")
    turning = rope_parameters or rope.parameters(config, 10_000)
    layer = Layer(head_size**-0.5, rope.rope_of(turning, config, head_size, may_turn_part))
    decoder = Decoder(
        vocabulary=config.count("vocab_size"),
        width=width,
        heads=heads,
        key_value_heads=config.count("num_key_value_heads", heads),
        head_size=head_size,
        inner_size=config.count("intermediate_size"),
        layers=[layer] * layer_count(config),
        activation=differences.pop("activation", None) or config.choice("hidden_act", ACTIVATIONS),
        epsilon=config.number("rms_norm_eps"),
        is_tied=config.flag("tie_word_embeddings"),
    )
    return decoder._replace(**differences)


def windows(config: Config, slides: Callable[[int], bool]) -> list[int]:
    """The window of each layer, or 0. Which have one, `layer_types` says, or else their index."""
    count = layer_count(config)
    are_sliding = list(map(slides, range(count)))
    if config.has("layer_types"):
        kinds = config.items("layer_types", count)
        if any(kind not in ("full_attention", "sliding_attention") for kind in kinds):
            raise config.wrong("layer_types", "only full_attention and sliding_attention")
        are_sliding = [kind == "sliding_attention" for kind in kinds]
    return [config.count("sliding_window") if x else 0 for x in are_sliding]
