"""Gives operators on complex tensors records of their own. Such a tensor is a pair of reals."""

from collections.abc import Mapping
from typing import Any

from moconv.source import Input, SourceNode
from moconv_torch.files.archive import is_complex

COMPLEX = "complex "
"""What such a record's operator starts with."""
AS_COMPLEX = "as complex"
_NUMBERS = {"x", "other", "tensors", "tensor", "src", "source", "values", "value", "mat2", "vec2"}
"""The arguments that are complex in such a record. The others are indices, masks or windows."""
_FROM_REALS = (
    "aten.complex", "aten.polar", "aten.view_as_complex", "aten.stft", "aten.fft_rfft",
    "aten.fft_ihfft", "aten._fft_r2c",
)  # fmt: skip
_FROM_SPECTRA = ("aten.fft_irfft", "aten.fft_hfft")


def number_places(attributes: Mapping[str, Any]) -> set[int]:
    """Which of a record's inputs are complex."""
    listed = (x if type(x) is tuple else (x,) for key, x in attributes.items() if key in _NUMBERS)
    return {x.position for items in listed for x in items if isinstance(x, Input)}


def on_pairs(
    record: SourceNode, operands: list[Any], results: list[Any]
) -> tuple[list[SourceNode], SourceNode]:
    """The records that make its real operands complex, and the one that takes its place.

    It gets what the file declares of each operand and result.
    """
    given = {at for at, meta in enumerate(operands) if is_complex(meta)}
    gives_complex, numbers = any(map(is_complex, results)), number_places(record.attributes)
    is_real = record.operator.startswith(_FROM_REALS) or not (
        gives_complex or record.operator.startswith(_FROM_SPECTRA)
    )
    if is_real and not given:
        return [], record
    if given - numbers:  # no extractor has this name, so the model is refused
        return [], record._replace(operator=f"{record.operator} of these complex arguments")
    inputs, promotions = list(record.inputs), []
    for at in sorted(numbers - given):
        inputs[at] = name = f"{record.name}#complex{at}"
        promotions.append(
            SourceNode(name, AS_COMPLEX, [record.inputs[at]], [name], {"x": Input(0)})
        )
    attributes = {**record.attributes, **({} if gives_complex else {"is_real": True})}
    return promotions, record._replace(
        operator=COMPLEX + record.operator, inputs=inputs, attributes=attributes
    )
