"""Makes or downloads one benchmark model: `python models.py NAME PATH`."""

import shutil
import sys
from pathlib import Path

DOWNLOADED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
EXPORTED = {
    "resnet50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
    "bert": ("google-bert/bert-base-uncased", "AutoModel"),
    "gpt2": ("openai-community/gpt2", "AutoModelForCausalLM"),
}
NAMES = ["tiny", *DOWNLOADED, *EXPORTED]


def export(repository, loader, path):
    import torch
    import transformers

    network = getattr(transformers, loader).from_pretrained(repository).eval()
    network.config.use_cache = False
    if network.main_input_name == "pixel_values":
        examples, axes = {"pixel_values": torch.zeros(2, 3, 224, 224)}, {0: "batch"}
    else:
        tokens = {name: torch.ones(2, 16).long() for name in ("input_ids", "attention_mask")}
        examples, axes = tokens, {0: "batch", 1: "sequence"}
    torch.onnx.export(
        network, (), path, kwargs=examples, dynamic_shapes=dict.fromkeys(examples, axes),
        opset_version=18, external_data=False, verbose=False,
    )  # fmt: skip


def main(name, path):
    unfinished = Path(path).with_suffix(".unfinished.onnx")
    if name in EXPORTED:
        export(*EXPORTED[name], unfinished)
    elif name in DOWNLOADED:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(*DOWNLOADED[name]), unfinished)
    else:
        shutil.copyfile(Path(__file__).parents[1] / "examples" / "tiny_cnn.onnx", unfinished)
    unfinished.replace(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
