"""A model file of any generation: an optional transition model, a network, and its priors."""

from typing import NamedTuple

from moconv import ConversionError
from moconv.graph import SourceFile, Tensor
from moconv_kaldi.files import nnet1, nnet2, nnet3
from moconv_kaldi.files.stream import Stream, opened
from moconv_kaldi.network import Network


class KaldiModel(NamedTuple):
    network: Network
    priors: Tensor | None
    """None for a raw network. A chain model's are empty."""
    looks_like_chain: bool


def read(file: SourceFile) -> KaldiModel:
    try:
        with opened(file) as stream:
            return _model(stream)
    except ConversionError as error:
        advice = error.advice or "Check that Kaldi itself can read the file."
        raise ConversionError(error.cause, advice) from error


def _model(stream: Stream) -> KaldiModel:
    has_transitions = stream.accept("<TransitionModel>")
    transitions = stream.until(rb"</TransitionModel>\s") if has_transitions else b""
    if has_transitions and stream.is_at_end():
        raise ConversionError(
            "it holds a transition model alone",
            advice="For nnet1, convert the final.nnet beside it.",
        )
    if stream.peek() in ("<DIMENSION>", "<DiagGMM>", "<FullGMM>", "<SGMM>"):
        raise ConversionError(
            "it is a GMM system, which holds no neural network",
            advice="Take the final.mdl of a folder such as exp/chain or exp/nnet3.",
        )
    if stream.accept("<Nnet3>"):
        network = nnet3.read(stream)
    elif (is_opened := stream.accept("<Nnet>")) and stream.accept("<NumComponents>"):
        network = nnet2.read(stream)
    else:
        return KaldiModel(nnet1.read(stream, is_opened), None, False)
    if has_transitions and network.generation == 3:
        stream.until(rb"<Priors>\s")
    priors = stream.vector() if has_transitions else None
    # Only a chain topology gives a state two pdfs, which are then listed as tuples.
    return KaldiModel(network, priors, b"<Tuples>" in transitions or "output-xent" in network.nodes)
