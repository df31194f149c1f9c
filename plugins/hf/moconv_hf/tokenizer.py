"""`python tokenizer.py FOLDER` has openvino-tokenizers write the IRs of the tokenizer there."""

import gc
import os
import sys
from pathlib import Path

_PROBE = "The quick brown fox jumps"
"""The library skips steps that it does not know without a word, so each result is tried."""


def main(folder: Path) -> None:
    gc.disable()
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would spend seconds on it
    import openvino
    from openvino_tokenizers import convert_tokenizer
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(
        folder, local_files_only=True, trust_remote_code=False
    )
    tokenizer.padding_side = tokenizer.truncation_side = "left"  # the text goes on at the right
    models = convert_tokenizer(tokenizer, with_detokenizer=True)
    encode, decode = (openvino.Core().compile_model(model, "CPU") for model in models)
    ids = encode([_PROBE])["input_ids"]
    if ids[0].tolist() != tokenizer(_PROBE).input_ids:
        sys.exit(f"it gives other ids than transformers for {_PROBE!r}")
    wanted = tokenizer.decode(ids[0].tolist(), skip_special_tokens=True)
    if str(decode(ids)[0][0]).strip() != wanted.strip():
        sys.exit(f"it gives another text than transformers for the ids of {_PROBE!r}")
    for name, model in zip(("tokenizer", "detokenizer"), models, strict=True):
        openvino.save_model(model, folder / f"openvino_{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # tearing the libraries down would take half a second
