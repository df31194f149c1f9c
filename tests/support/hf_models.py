"""Has transformers write tiny language models with random weights, and run them."""

import json

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

logging.disable_progress_bar()

SMALL = {
    "vocab_size": 320, "hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2,
    "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512,
    "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0,
}  # fmt: skip
SMALL_GPT2 = {"vocab_size": 320, "n_embd": 128, "n_head": 4, "n_layer": 2, "n_positions": 400}


def write_model(folder, model_type, dtype="bfloat16", shard="1GB", resaved=False, **settings):
    """config.json has only these keys, like a published one, unless it is `resaved`."""
    config = {
        "model_type": model_type,
        **(SMALL_GPT2 if model_type == "gpt2" else SMALL),
        **settings,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(
        AutoConfig.from_pretrained(folder), dtype=torch.float32
    )
    for name, weight in model.named_parameters():
        noise = torch.randn(weight.shape)
        is_vector = weight.ndim == 1
        weight.data = weight + noise / 4 if is_vector else noise / weight.shape[-1] ** 0.5
        weight.data *= 2 if "q_proj.weight" in name else 1  # sharp attention shows a wrong position
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=shard)
    if not resaved:
        (folder / "config.json").write_text(json.dumps(config))
    return folder


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def loaded(folder):
    return AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )


def logits(model, tokens):
    """Of one row, without a cache or padding."""
    with torch.no_grad():
        return model(torch.tensor(tokens)[None], use_cache=False).logits[0].numpy()
