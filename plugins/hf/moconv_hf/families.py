"""The families that come with the plugin, each as its differences from Llama."""

from typing import Any

from moconv_hf import rope
from moconv_hf.decoder import (
    ACTIVATIONS,
    Config,
    Decoder,
    Experts,
    Family,
    Layer,
    Names,
    layer_count,
    like_llama,
    windows,
)

_HEAD_NORMS = ("q_norm", "k_norm")


def _biases(config: Config, has_mlp_key: bool = False) -> list[str]:
    found = ["query_key_value", "attention_output"] if config.flag("attention_bias") else []
    return [*found, "mlp"] if has_mlp_key and config.flag("mlp_bias") else found


def _in_one_window(decoder: Decoder, config: Config) -> Decoder:
    window = config.count("sliding_window") if config.has("sliding_window") else 0
    return decoder.with_layers(window=[window] * len(decoder.layers))


def _llama(config: Config) -> Decoder:
    return like_llama(config, biases=_biases(config, has_mlp_key=True))


def _mistral(config: Config) -> Decoder:
    return like_llama(config).with_layers(
        window=windows(config, lambda _: config.has("sliding_window"))
    )


def _mixtral(config: Config) -> Decoder:
    decoder = _in_one_window(like_llama(config), config)
    count = config.count("num_experts", config.count("num_local_experts"))
    chosen, names = config.count("num_experts_per_tok"), ("w1", "w3", "w2")
    experts = Experts(count, chosen, decoder.inner_size, True, "block_sparse_moe", names)
    return decoder.with_layers(experts=[experts] * len(decoder.layers))


def _qwen(config: Config, **differences: Any) -> Decoder:
    has_window = config.flag("use_sliding_window") and config.has("sliding_window")
    first = config.count("max_window_layers", least=0)
    sizes = windows(config, lambda at: has_window and at >= first)
    if any(sizes) and not has_window:
        raise config.wrong("use_sliding_window", "true, since layer_types has sliding layers")
    return like_llama(config, **differences).with_layers(window=sizes)


def _qwen2(config: Config) -> Decoder:
    return _qwen(config, biases=["query_key_value"])


def _qwen3(config: Config) -> Decoder:
    return _qwen(config, biases=_biases(config), names=Names(query_key_norms=_HEAD_NORMS))


def _qwen3_moe(config: Config) -> Decoder:
    decoder = like_llama(config, biases=_biases(config), names=Names(query_key_norms=_HEAD_NORMS))
    experts = Experts(
        config.count("num_local_experts", config.count("num_experts", least=0), least=0),
        config.count("num_experts_per_tok"),
        config.count("moe_intermediate_size"),
        config.flag("norm_topk_prob"),
    )
    dense, step = config.items("mlp_only_layers"), config.count("decoder_sparse_step")
    are_sparse = [at not in dense and (at + 1) % step == 0 for at in range(len(decoder.layers))]
    decoder = decoder.with_layers(
        experts=[experts if x and experts.total else None for x in are_sparse]
    )
    return _in_one_window(decoder, config) if config.flag("use_sliding_window") else decoder


def _gemma(config: Config, turning: dict[str, Any] | None, head_norms: tuple[str, ...]) -> Decoder:
    config.refuse("use_bidirectional_attention")
    decoder = like_llama(
        config,
        turning,
        activation=config.choice("hidden_activation", ACTIVATIONS),
        biases=_biases(config),
        norm="rms_from_one",
        embedding_scale=config.count("hidden_size") ** 0.5,
        score_cap=_cap(config, "attn_logit_softcapping"),
        logit_cap=_cap(config, "final_logit_softcapping"),
        names=Names(
            query_key_norms=head_norms,
            after_attention_norm="post_attention_layernorm",
            mlp_norm="pre_feedforward_layernorm",
            after_mlp_norm="post_feedforward_layernorm",
        ),
    )
    scale = config.number("query_pre_attn_scalar") ** -0.5
    return decoder.with_layers(scale=[scale] * len(decoder.layers))


def _cap(config: Config, key: str) -> float:
    return config.number(key) if config.has(key) else 0


def _gemma2(config: Config) -> Decoder:
    return _gemma(config, None, ()).with_layers(window=windows(config, lambda at: at % 2 == 0))


def _gemma3(config: Config) -> Decoder:
    """Its sliding layers have a RoPE of their own."""
    config.refuse("attn_logit_softcapping")
    kinds, period = (
        Config(config.section("rope_parameters")),
        config.count("sliding_window_pattern"),
    )
    if not kinds.settings.keys() <= {"full_attention", "sliding_attention"}:
        raise config.wrong("rope_parameters", "a section for each type of layer")
    full = kinds.section("full_attention") | config.section("rope_scaling")
    local = rope.completed(
        kinds.section("sliding_attention"), config, config.number("rope_local_base_freq")
    )
    decoder = _gemma(config, rope.completed(full, config, config.number("rope_theta")), _HEAD_NORMS)
    ropes = decoder.layers[0].rope, rope.rope_of(local, config, decoder.head_size, is_partial=False)
    sizes = windows(config, lambda at: (at + 1) % period != 0)
    return decoder.with_layers(window=sizes, rope=[ropes[size > 0] for size in sizes])


def _phi3(config: Config) -> Decoder:
    turning = rope.parameters(config, 10_000)
    if turning["rope_type"] in ("su", "yarn"):  # its earlier names
        turning["rope_type"] = "longrope"
    names = Names(query_key_value=["qkv_proj"], gate_up=["gate_up_proj"])
    return _in_one_window(like_llama(config, turning, may_turn_part=True, names=names), config)


def _granite(config: Config) -> Decoder:
    decoder = _llama(config)._replace(
        embedding_scale=config.number("embedding_multiplier", 1),
        residual_scale=config.number("residual_multiplier", 1),
        logit_divisor=config.number("logits_scaling", 1),
    )
    scale = config.number("attention_multiplier", 1)
    return decoder.with_layers(scale=[scale] * len(decoder.layers))


def _smollm3(config: Config) -> Decoder:
    """Every few layers have no RoPE, and only those may have a window."""
    decoder, period = _llama(config), config.count("no_rope_layer_interval")
    turns = [(at + 1) % period for at in range(len(decoder.layers))]
    if config.has("no_rope_layers"):
        turns = config.items("no_rope_layers", len(decoder.layers))
    has_window = config.flag("use_sliding_window") and config.has("sliding_window")
    return decoder.with_layers(
        rope=[decoder.layers[0].rope if x else None for x in turns],
        window=windows(config, lambda at: has_window and not turns[at]),
    )


def _gpt2(config: Config) -> Decoder:
    config.refuse("add_cross_attention")
    width = config.count("hidden_size", config.count("n_embd"))
    heads = config.count("num_attention_heads", config.count("n_head"))
    if width % heads:
        raise config.wrong("n_head", f"a divisor of {width}")
    scale = (width // heads) ** -0.5 if config.flag("scale_attn_weights", True) else 1
    is_damped = config.flag("scale_attn_by_inverse_layer_idx")
    count = layer_count(
        config, "num_hidden_layers" if config.has("num_hidden_layers") else "n_layer"
    )
    return Decoder(
        vocabulary=config.count("vocab_size"),
        width=width,
        heads=heads,
        key_value_heads=heads,
        head_size=width // heads,
        inner_size=config.count("n_inner", 4 * width),
        layers=[Layer(scale / (at + 1) if is_damped else scale, None) for at in range(count)],
        activation=config.choice("activation_function", ACTIVATIONS),
        epsilon=config.number("layer_norm_epsilon"),
        is_tied=config.flag("tie_word_embeddings"),
        names=_GPT2_NAMES,
        norm="layer",
        biases=["query_key_value", "attention_output", "mlp"],
        is_gated=False,
        has_inputs_first=True,
        learned_positions=config.count("max_position_embeddings", config.count("n_positions")),
    )


_GPT2_NAMES = Names(
    prefix="transformer.", tokens="wte", positions="wpe", layers="h", final_norm="ln_f",
    attention_norm="ln_1", attention="attn", query_key_value=["c_attn"], attention_output="c_proj",
    mlp_norm="ln_2", gate_up=["c_fc"], down="c_proj",
)  # fmt: skip

# fmt: off
LLAMA_DEFAULTS = {
    "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
    "num_attention_heads": 32, "hidden_act": "silu", "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-6,
}
_MISTRAL = LLAMA_DEFAULTS | {
    "intermediate_size": 14336, "num_key_value_heads": 8, "max_position_embeddings": 131072,
}
_QWEN = LLAMA_DEFAULTS | {
    "vocab_size": 151936, "intermediate_size": 22016, "num_key_value_heads": 32,
    "max_position_embeddings": 32768, "sliding_window": 4096, "max_window_layers": 28,
}
_GEMMA = {
    "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26, "head_dim": 256,
    "num_attention_heads": 8, "num_key_value_heads": 4, "hidden_activation": "gelu_pytorch_tanh",
    "rms_norm_eps": 1e-6, "tie_word_embeddings": True, "query_pre_attn_scalar": 256,
    "sliding_window": 4096,
}

ALL = [
    Family("llama", _llama, LLAMA_DEFAULTS),
    Family("mistral", _mistral, _MISTRAL | {"sliding_window": 4096}),
    Family("mixtral", _mixtral, _MISTRAL | {
        "rms_norm_eps": 1e-5, "rope_theta": 1e6, "num_local_experts": 8, "num_experts_per_tok": 2,
    }),
    Family("qwen2", _qwen2, _QWEN),
    Family("qwen3", _qwen3, _QWEN | {"head_dim": 128}),
    Family("qwen3_moe", _qwen3_moe, _QWEN | {
        "hidden_size": 2048, "intermediate_size": 6144, "num_hidden_layers": 24,
        "num_key_value_heads": 4, "decoder_sparse_step": 1, "moe_intermediate_size": 768,
        "num_experts": 128, "num_experts_per_tok": 8,
    }),
    Family("gemma2", _gemma2, _GEMMA | {
        "vocab_size": 256000, "max_position_embeddings": 8192, "final_logit_softcapping": 30,
        "attn_logit_softcapping": 50,
    }),
    Family("gemma3_text", _gemma3, _GEMMA | {
        "vocab_size": 262208, "max_position_embeddings": 131072, "sliding_window_pattern": 6,
        "rope_theta": 1e6, "rope_local_base_freq": 1e4,
    }),
    Family("phi3", _phi3, LLAMA_DEFAULTS | {
        "vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192, "rms_norm_eps": 1e-5,
        "max_position_embeddings": 4096, "original_max_position_embeddings": 4096,
    }),
    Family("granite", _granite, LLAMA_DEFAULTS),
    Family("smollm3", _smollm3, LLAMA_DEFAULTS | {
        "vocab_size": 128256, "hidden_size": 2048, "num_hidden_layers": 36, "rope_theta": 2e6,
        "num_attention_heads": 16, "num_key_value_heads": 4, "max_position_embeddings": 32768,
        "no_rope_layer_interval": 4, "tie_word_embeddings": True,
    }),
    Family("gpt2", _gpt2, {
        "vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12, "n_head": 12,
        "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5, "tie_word_embeddings": True,
    }),
]
# fmt: on
