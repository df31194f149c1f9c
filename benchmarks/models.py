"""Makes or downloads one benchmark model: `python models.py NAME PATH`."""

import shutil
import sys
from importlib import import_module
from pathlib import Path

DOWNLOADED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
EXPORTED = {
    "resnet50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
    "bert": ("google-bert/bert-base-uncased", "AutoModel"),
    "gpt2": ("openai-community/gpt2", "AutoModelForCausalLM"),
}
KERAS = {
    "tf-resnet50.pb": ("tf_keras", "ResNet50"),
    "tf-resnet50.pbtxt": ("tf_keras", "ResNet50"),
    "tf-resnet50": ("tf_keras", "ResNet50"),
    "tf-efficientnet": ("keras", "EfficientNetB0"),
}
PROGRAMS = ["resnet50.pt2", "bert.pt2"]
NAMES = ["tiny", *DOWNLOADED, *EXPORTED, *KERAS, *PROGRAMS]


def file_name(name):
    return name if name in (*KERAS, *PROGRAMS) else f"{name}.onnx"


def save_keras(library, family, path):
    """With random weights, as a SavedModel or as a frozen graph."""
    import tensorflow as tf
    from tensorflow.python.framework import convert_to_constants

    model = getattr(import_module(library).applications, family)(weights=None)
    for weight in model.weights:  # else equal ones would be stored once
        weight.assign(weight + tf.cast(tf.random.uniform(weight.shape, 0, 0.01), weight.dtype))
    image = tf.TensorSpec([1, 224, 224, 3], name="image")
    serve = tf.function(lambda image: model(image)).get_concrete_function(image)
    if path.suffix:
        frozen = convert_to_constants.convert_variables_to_constants_v2(serve)
        tf.io.write_graph(frozen.graph, ".", str(path), as_text=path.suffix == ".pbtxt")
    elif library == "keras":
        model.export(path, input_signature=[image], verbose=False)
    else:
        model.save(path, signatures=serve)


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
    if path.suffix == ".pt2":
        network.config.return_dict = False  # else only transformers could load its outputs' types
        torch.export.save(torch.export.export(network, (), examples), path)
        return
    torch.onnx.export(
        network, (), path, kwargs=examples, dynamic_shapes=dict.fromkeys(examples, axes),
        opset_version=18, external_data=False, verbose=False,
    )  # fmt: skip


def main(name, path):
    unfinished = Path(path).with_name(f"unfinished-{file_name(name)}")
    if name in KERAS:
        save_keras(*KERAS[name], unfinished)
    elif name in (*EXPORTED, *PROGRAMS):
        export(*EXPORTED[Path(name).stem], unfinished)
    elif name in DOWNLOADED:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(*DOWNLOADED[name]), unfinished)
    else:
        shutil.copyfile(Path(__file__).parents[1] / "examples" / "tiny_cnn.onnx", unfinished)
    unfinished.replace(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
