"""The written folder in openvino-genai, which has an environment of its own."""

import json
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer, decoders
from transformers import AutoTokenizer

from tests.support.hf_models import SMALL, loaded, write_model

BIN = Path(__file__).parents[3] / "build" / "genai" / "bin"
pytestmark = pytest.mark.skipif(not BIN.exists(), reason="genai is not installed: run `make genai`")

TEXTS = ["Hello, world", "the value of x_y(z) is 12.5", "<s>one two"]
BOTH = [{"ATTENTION_BACKEND": "PA"}, {"ATTENTION_BACKEND": "SDPA"}]
WINDOW = {"head_dim": 32, "sliding_window": 12}


def like_llama_2():
    """SentencePiece's, as transformers saves it."""
    tokenizer = SentencePieceBPETokenizer()
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return tokenizer


def write_tokenizer(folder, kind):
    tokenizer, special = kind(), {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    prose = [topics[name] for name in sorted(topics)][:20]
    tokens = [*special.values(), "<unk>"]
    tokenizer.train_from_iterator(
        prose, SMALL["vocab_size"], show_progress=False, special_tokens=tokens
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": "<unk>", **special}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "chat_template.jinja").write_text(
        "{% for x in messages %}<s>{{ x.content }}{% endfor %}"
    )


def convert(folder, out):
    return subprocess.run(
        [BIN / "moconv", "convert", folder, "-o", out], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("model_type", "settings", "tokenizer", "backends"),
    [
        ("mistral", WINDOW, like_llama_2, BOTH),
        ("gemma3_text", WINDOW | {"sliding_window_pattern": 2}, ByteLevelBPETokenizer, BOTH),
        ("gemma2", WINDOW | {"attn_logit_softcapping": 1.0}, ByteLevelBPETokenizer, [{}]),
    ],
)
def test_text_past_the_window(model_type, settings, tokenizer, backends, tmp_path):
    write_tokenizer(folder := write_model(tmp_path / "model", model_type, **settings), tokenizer)
    assert (done := convert(folder, tmp_path / "out")).returncode == 0, done.stderr
    prompt = list(range(10, 130, 3))
    request = json.dumps({"texts": TEXTS, "prompt": prompt, "backends": backends})
    command = [BIN / "python", Path(__file__).with_name("genai_client.py"), tmp_path / "out"]
    answer = json.loads(subprocess.check_output(command, input=request, text=True).splitlines()[-1])

    theirs = AutoTokenizer.from_pretrained(folder)
    assert answer["ids"] == [theirs(text).input_ids for text in TEXTS]
    assert answer["texts"] == [
        theirs.decode(ids, skip_special_tokens=True) for ids in answer["ids"]
    ]
    assert answer["chat"] == "<s>Hi"
    how = {"min_new_tokens": 8, "max_new_tokens": 8, "repetition_penalty": 10.0}
    tokens = loaded(folder).generate(torch.tensor([prompt]), **how)[0, len(prompt) :].tolist()
    assert answer["tokens"] == [tokens] * len(backends)


def test_a_tokenizer_that_is_converted_wrongly_leaves_nothing(tmp_path):
    """openvino-tokenizers drops a Metaspace decoder."""
    write_tokenizer(folder := write_model(tmp_path / "model", "llama"), SentencePieceBPETokenizer)
    done = convert(folder, tmp_path / "out")
    assert (
        done.returncode == 1 and "another text" in done.stderr and "--no-tokenizer" in done.stderr
    )
    assert not (tmp_path / "out").exists()
