"""Hands out a checkpoint's tensors, each checked against the shape that the config gives it."""

from moconv import ConversionError
from moconv.graph import Ints, Tensor
from moconv_hf.files.safetensors import Stored

_OLD_BUFFERS = (".rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias")
"""Earlier releases of transformers saved these, though they follow from the config."""
_ADVICE = "Check that config.json and the weights belong together, and are whole."


class Checkpoint:
    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self._unused = dict.fromkeys(stored)

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def has_prefix(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._stored)

    def take(self, name: str, shape: Ints) -> Tensor:
        if (tensor := self._stored.get(name)) is None:
            raise ConversionError(f"the tensor {name!r} is missing", _ADVICE)
        if isinstance(tensor, str):
            raise ConversionError(
                f"the tensor {name!r} is of type {tensor!r}, not BF16, F16 or F32",
                advice="If the checkpoint is quantized, convert its original with "
                "--compress-weights.",
            )
        if tensor.shape != shape:
            found, expected = list(tensor.shape), list(shape)
            raise ConversionError(f"the tensor {name!r} is {found}, not {expected}", _ADVICE)
        self._unused.pop(name, None)
        return tensor

    def refuse_surplus(self) -> None:
        """A tensor that nothing has taken stands for arithmetic that we would leave out."""
        if surplus := [name for name in self._unused if not name.endswith(_OLD_BUFFERS)]:
            others = f" and {len(surplus) - 1} more" if len(surplus) > 1 else ""
            raise ConversionError(
                f"the model has no use for the tensor {surplus[0]!r}{others}", _ADVICE
            )
