"""An nnet1 file: components in a row, each with its sizes, tagged options and untagged arrays."""

from collections.abc import Callable
from typing import Any, TypeAlias

from moconv import ConversionError
from moconv.errors import within
from moconv_kaldi.components.nnet1 import add_sequence
from moconv_kaldi.files.fields import integers, is_field, positive, read_field
from moconv_kaldi.files.stream import Stream
from moconv_kaldi.limits import DEEPEST_NESTING, at_most
from moconv_kaldi.network import Component, Fields, Network

_matrix, _vector = Stream.matrix, Stream.vector
_Layout: TypeAlias = dict[str, Callable[[Stream], Any]]
_LSTM: _Layout = {
    "input_weights": _matrix, "recurrent_weights": _matrix, "bias": _vector,
    "input_peephole": _vector, "forget_peephole": _vector, "output_peephole": _vector,
    "projection": _matrix,
}  # fmt: skip
_UNTAGGED: dict[str, _Layout] = {
    "AddShift": {"bias": _vector},
    "AffineTransform": {"linear_params": _matrix, "bias_params": _vector},
    "AveragePoolingComponent": {},
    "BlockSoftmax": {"sizes": integers},
    "BlstmProjected": _LSTM | {f"backward_{name}": reader for name, reader in _LSTM.items()},
    "ConvolutionalComponent": {},
    "Copy": {"columns": integers},
    "Dropout": {},
    "FramePoolingComponent": {},
    "HiddenSoftmax": {},
    "KlHmm": {"statistics": _matrix},
    "LengthNormComponent": {},
    "LinearTransform": {"linear_params": _matrix},
    "LstmProjected": _LSTM,
    "MaxPoolingComponent": {},
    "MultiBasisComponent": {},
    "ParallelComponent": {},
    "ParametricRelu": {"alpha": _vector, "beta": _vector},
    "Rbm": {
        "visible": Stream.token, "hidden": Stream.token, "linear_params": _matrix,
        "visible_bias": _vector, "bias_params": _vector,
    },
    "RecurrentComponent": {"input_weights": _matrix, "recurrent_weights": _matrix, "bias": _vector},
    "Rescale": {"scales": _vector},
    "SentenceAveragingComponent": {},
    "Sigmoid": {},
    "SimpleSentenceAveragingComponent": {},
    "Softmax": {},
    "Splice": {"context": integers},
    "Tanh": {},
}  # fmt: skip
TYPES = {f"<{type.lower()}>": type for type in _UNTAGGED}
TYPES |= {"<lstmprojectedstreams>": "LstmProjected", "<blstmprojectedstreams>": "BlstmProjected"}


def read(stream: Stream, is_opened: bool) -> Network:
    """Old files, such as feature transforms, have no <Nnet> around their components."""
    components = _sequence(stream, is_opened, 0)
    network = Network(generation=1)
    x = network.add_input("input", components[0].fields["input_dim"])
    for number, component in enumerate(components, 1):
        with network.defining(f"component{number}", component.type) as name:
            x = network.define(name, add_sequence(network, [component], x))
    network.define("output", x)
    return network


def _sequence(stream: Stream, is_opened: bool, depth: int) -> list[Component]:
    at_most(depth, DEEPEST_NESTING, "the nesting of networks")
    components: list[Component] = []
    while not (stream.accept("</Nnet>") or (not is_opened and stream.is_at_end())):
        with within(f"component {len(components) + 1}"):
            components.append(_component(stream, depth))
    if not components:
        raise ConversionError("a network has no components")
    return components


def _component(stream: Stream, depth: int) -> Component:
    if not (tag := stream.peek()):
        raise stream.unexpected("a component")
    if (type := TYPES.get(tag.lower())) is None:
        raise ConversionError(
            f"{tag!r} at byte {stream.at:,} is not a component or a field of Kaldi 5.5's nnet1",
            advice="Remove it with the Kaldi that wrote it.",
        )
    stream.token()
    fields = Fields(output_dim=positive(stream), input_dim=positive(stream))
    _options(stream, type, fields, depth)
    fields.update({name: reader(stream) for name, reader in _UNTAGGED[type].items()})
    if type == "SentenceAveragingComponent":
        fields["networks"] = [_nested(stream, depth)]
    stream.accept("<!EndOfComponent>")
    return Component(type, fields)


def _options(stream: Stream, type: str, fields: Fields, depth: int) -> None:
    while True:
        if stream.accept("<NestedNnetCount>") or stream.accept("<NumBasis>"):
            fields["networks"] = [_numbered(stream, depth) for _ in range(positive(stream))]
            stream.accept(f"</{type}>")
        elif stream.accept("<Selector>"):
            fields["selector"] = _nested(stream, depth)
        elif stream.accept("<FrameWeight>"):
            fields["frame_weights"] = tuple(stream.vector() for _ in fields["frame_offset"])
        elif stream.accept("<Normalize>"):  # says only how the weights are trained
            stream.flag()
        elif is_field(stream.peek()):
            read_field(stream, type, fields, skip=stream.number)
        else:
            return


def _numbered(stream: Stream, depth: int) -> list[Component]:
    if not stream.accept("<Basis>"):
        stream.expect("<NestedNnet>")
    stream.integer()
    return _nested(stream, depth)


def _nested(stream: Stream, depth: int) -> list[Component]:
    stream.expect("<Nnet>")
    return _sequence(stream, True, depth + 1)
