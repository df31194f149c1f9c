"""From a model's folder to a source model."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from moconv import ConversionError, PluginError
from moconv.errors import printable
from moconv.graph import Range, types
from moconv.source import Port, SourceModel
from moconv_hf.checkpoint import Checkpoint
from moconv_hf.decoder import Family
from moconv_hf.files.config import Config
from moconv_hf.files.folder import Folder
from moconv_hf.files.safetensors import read_checkpoint
from moconv_hf.records import Records
from moconv_hf.samples import decoding_steps
from moconv_hf.side_files import SideFiles


def read(
    path: Path, extensions: Sequence[tuple[str, object]], no_tokenizer: bool = False
) -> SourceModel:
    folder = Folder(path)
    settings = folder.json("config.json")
    family = _family(settings.get("model_type"), extensions)
    config = Config(settings, family.defaults)
    _refuse_other_models(config)
    decoder = family.describe(config)
    records = Records(decoder, Checkpoint(read_checkpoint(folder)))
    if not path.is_dir() and path.name not in folder.files:
        raise ConversionError(
            "it is not among the weights that its folder's config stands for",
            advice="Name the folder, or rename the file to model.safetensors.",
        )
    side_files = SideFiles(folder, wants_tokenizer=not no_tokenizer)
    logits = Port("logits", types.f32, (Range(), Range(), decoder.vocabulary))
    return SourceModel(
        records.graph,
        list(folder.files.values()),
        declared={"logits": logits}.get,
        states=records.states,
        metadata={"runtime_options": {"ACTIVATIONS_SCALE_FACTOR": "8.0"}},
        notes=side_files.notes,
        name="openvino_model",
        side_files=side_files.opened,
        samples=partial(decoding_steps, decoder),
    )


def describe(path: Path) -> Mapping[str, Sequence[str]]:
    settings = Folder(path).json("config.json")
    return {"model type": [str(settings.get("model_type"))]}


def _family(model_type: object, extensions: Sequence[tuple[str, object]]) -> Family:
    families: dict[str, tuple[str, Family]] = {}
    for plugin, family in extensions:
        if not isinstance(family, Family):
            raise PluginError(
                f"the plugin {plugin!r} has a mistake: its hook `extend` gives {family!r:.80}, "
                "which is no moconv_hf.decoder.Family."
            )
        owner, _ = families.setdefault(family.model_type, (plugin, family))
        if owner != plugin:
            raise PluginError(f"the plugins {owner!r} and {plugin!r} both add {family.model_type}")
    if not isinstance(model_type, str) or model_type not in families:
        raise ConversionError(
            printable(
                f"its model_type {model_type!r:.80} is none of {', '.join(sorted(families))}"
            ),
            advice="Load it in transformers and pass the live module to moconv.convert, with the "
            "torch plugin; or add its family with a plugin.",
        )
    return families[model_type][1]


def _refuse_other_models(config: Config) -> None:
    """What no family honours."""
    if config.has("quantization_config"):
        raise ConversionError(
            "the checkpoint is quantized already (config.json has a quantization_config)",
            advice="Convert the model that it was made from, with --compress-weights.",
        )
    config.refuse("per_layer_config", "pruned_heads", "is_encoder_decoder")
    if not config.flag("is_causal", True):
        raise config.wrong("is_causal", "true")
    classes = [str(name) for name in config.items("architectures")]
    if classes and not any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in classes):
        raise config.wrong("architectures", "a model that predicts the next token")
