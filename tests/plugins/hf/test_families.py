"""Each family against transformers, over several decoding steps."""

from collections import Counter

import numpy as np
import pytest
from transformers import AutoConfig

import moconv
from moconv.builtin.ir.runner import EXACT
from moconv.plugin import Options
from moconv.testing import assert_close, read
from moconv_hf import equalization
from moconv_hf.families import ALL
from moconv_hf.files.config import Config
from tests.support.compression import compiled_weight_types, distance
from tests.support.hf_models import loaded, logits, write_model
from tests.support.runtime import CORE, REGISTRY

LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
YARN = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
LONGROPE = {
    "type": "longrope",
    "short_factor": [1 + at / 20 for at in range(12)],
    "long_factor": [1.0 + at for at in range(12)],
}
GEMMA3 = {
    "num_hidden_layers": 3,
    "head_dim": 32,
    "sliding_window": 12,
    "sliding_window_pattern": 3,
    "query_pre_attn_scalar": 48,
    "rope_scaling": {"rope_type": "linear", "factor": 8.0},
}
CASES = {
    "llama": ("llama", {"rope_theta": 5e5, "rope_scaling": LLAMA3, "tie_word_embeddings": True}),
    "llama with biases": ("llama", {"dtype": "float16", "shard": "150KB", "resaved": True, "attention_bias": True, "mlp_bias": True, "num_key_value_heads": None, "hidden_act": "gelu", "rope_scaling": YARN | {"mscale": 2, "mscale_all_dim": 1, "truncate": False, "beta_fast": 8}}),
    "dynamic rope": ("llama", {"max_position_embeddings": 64, "num_hidden_layers": 1, "rope_scaling": {"type": "dynamic", "factor": 2.0}}),
    "mistral": ("mistral", {"sliding_window": 12, "head_dim": 64, "num_key_value_heads": 1}),
    "mixtral": ("mixtral", {"num_local_experts": 4, "sliding_window": 20}),
    "qwen2": ("qwen2", {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1}),
    "qwen3": ("qwen3", {"sliding_window": 8, "rope_scaling": YARN}),
    "qwen3_moe": ("qwen3_moe", {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 64, "mlp_only_layers": [0]}),
    "qwen3_moe resaved": ("qwen3_moe", {"resaved": True, "num_experts": 4, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "norm_topk_prob": True}),
    "gemma2": ("gemma2", {"head_dim": 32, "sliding_window": 12, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0, "query_pre_attn_scalar": 16}),
    "gemma3": ("gemma3_text", GEMMA3),
    "gemma3 resaved": ("gemma3_text", GEMMA3 | {"resaved": True, "rope_local_base_freq": 500.0}),
    "phi3 short": ("phi3", {"sliding_window": 15, "partial_rotary_factor": 0.75, "original_max_position_embeddings": 400, "rope_scaling": LONGROPE}),
    "phi3 long": ("phi3", {"partial_rotary_factor": 0.75, "original_max_position_embeddings": 96, "rope_scaling": LONGROPE}),
    "granite": ("granite", {"embedding_multiplier": 12, "residual_multiplier": 0.22, "attention_multiplier": 0.1, "logits_scaling": 8}),
    "smollm3": ("smollm3", {"no_rope_layer_interval": 2, "use_sliding_window": True, "sliding_window": 10}),
    "gpt2": ("gpt2", {"dtype": "float32", "scale_attn_by_inverse_layer_idx": True, "n_inner": 160}),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    folders = {}

    def folder(case):
        if case not in folders:
            model_type, settings = CASES[case]
            folders[case] = write_model(tmp_path_factory.mktemp("model"), model_type, **settings)
        return folders[case]

    return folder


def decoded(ir, calls, settings=EXACT):
    """The logits of each call, at the places that are not padding."""
    request = CORE.compile_model(ir, "CPU", settings).create_infer_request()
    masks = (call["attention_mask"][:, -call["input_ids"].shape[1] :] == 1 for call in calls)
    return [request.infer(call)["logits"][mask] for call, mask in zip(calls, masks, strict=True)]


def expected(folder, calls):
    """Each row is computed alone, from its whole history."""
    history, model = np.zeros((2, 0), np.int64), loaded(folder)
    for call in calls:
        history = np.hstack([history[call["beam_idx"]], call["input_ids"]])
        rows = zip(history, call["attention_mask"] == 1, strict=True)
        count = call["input_ids"].shape[1]
        yield np.vstack([logits(model, row[mask])[-count:] for row, mask in rows])


def samples(model):
    return model.origin.edges.part.model.samples(0)


@pytest.mark.parametrize("case", [case for case in CASES if case != "dynamic rope"])
def test_decoding_with_padding_and_beams(case, folder_of):
    model = moconv.convert(folder_of(case), registry=REGISTRY)
    ir, calls = read(model), samples(model)[:3]
    wanted = list(expected(folder_of(case), calls))
    for got, want in zip(decoded(ir, calls), wanted, strict=True):
        assert_close(got, want, tolerance=1e-3)
    # Rounding may pick another expert for a few tokens, so the usual error counts.
    errors = np.linalg.norm(decoded(ir, calls, {})[0] - wanted[0], axis=1)
    assert np.median(errors / np.linalg.norm(wanted[0], axis=1)) < 0.03


@pytest.mark.parametrize(("case", "name"), [("dynamic rope", "m.xml"), ("gemma3", "m.onnx")])
def test_verify_compares_with_transformers_and_its_cache(case, name, folder_of, tmp_path):
    result = moconv.verify(
        folder_of(case), to=tmp_path / name, registry=REGISTRY, no_tokenizer=True
    )
    assert result.matches and result.calls == 5, result


@pytest.mark.parametrize(
    ("case", "kernels"),
    [
        ("llama", {"ScaledDotProductAttention": 2, "RoPE": 4, "RMS": 5, "FullyConnected": 9}),
        ("phi3 long", {"ScaledDotProductAttention": 2, "RoPE": 4, "RMS": 5}),
        ("mixtral", {"ScaledDotProductAttention": 2, "GatherMatmul": 6}),
        ("gpt2", {"ScaledDotProductAttention": 2, "MVN": 5}),
    ],
)
def test_the_runtime_finds_its_kernels_and_keeps_the_weights_small(
    case, kernels, folder_of, tmp_path
):
    model = moconv.convert(folder_of(case), registry=REGISTRY)
    xml = model.save(tmp_path, compress_weights="int4")[0]
    layers = CORE.compile_model(xml, "CPU").get_runtime_model().get_ops()
    found = Counter(layer.rt_info["layerType"].value for layer in layers)
    assert {name: found[name] for name in kernels} == kernels
    assert compiled_weight_types(xml, {}) == {"u4", "u8"}
    calls = samples(model)[:1]
    assert distance(decoded(xml, calls)[0], decoded(read(model), calls)[0]) < 0.6


@pytest.mark.parametrize(
    ("case", "count"), [("llama with biases", 12), ("gpt2", 12), ("gemma3", 15)]
)
def test_equalizing_changes_the_weights_but_not_the_result(case, count, folder_of):
    def lazily_scaled(graph):
        tensors = {x.tensor for node in graph.nodes for x in node.inputs if x.tensor}
        return sum(type(tensor.data).__module__ == equalization.__name__ for tensor in tensors)

    model = moconv.convert(folder_of(case), registry=REGISTRY)
    calls = samples(model)[:1]
    (want,) = decoded(read(model), calls)
    model.graph = equalization.ALL[0].apply(model.graph, Options())
    assert lazily_scaled(model.graph) == count
    assert_close(decoded(read(model), calls)[0], want, tolerance=1e-3)


@pytest.mark.parametrize("family", ALL, ids=lambda family: family.model_type)
def test_an_absent_key_takes_the_default_of_transformers(family):
    theirs = AutoConfig.for_model(family.model_type).to_dict()
    assert family.describe(Config({}, family.defaults)) == family.describe(
        Config(theirs, family.defaults)
    )
