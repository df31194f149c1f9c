"""`python tokenizer.py FOLDER` has openvino-tokenizers write the IRs of the tokenizer there."""

import gc
import os
import sys
from pathlib import Path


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
    for name, model in zip(("tokenizer", "detokenizer"), models, strict=True):
        openvino.save_model(model, folder / f"openvino_{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # tearing the libraries down would take half a second
