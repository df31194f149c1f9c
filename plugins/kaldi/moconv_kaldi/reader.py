"""Reads a model, and fits it to the user's inputs, outputs and options."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moconv import ConversionError, UsageError
from moconv.graph import SourceFile, types
from moconv.source import Port, SourceGraph, SourceModel
from moconv_kaldi import scores
from moconv_kaldi.files import model as model_file
from moconv_kaldi.limits import LONGEST_PERIOD
from moconv_kaldi.network import Network
from moconv_kaldi.timing.plan import plan


class Options(NamedTuple):
    frame_subsampling_factor: int | None = None
    streaming: bool = False
    remove_memory: bool = False
    counts: str | PathLike[str] | None = None
    remove_output_softmax: bool = False


def read(path: Path, **given: Any) -> SourceModel:
    """The graph is the network as it is stored, cycles and all, until it is normalized."""
    options = Options(**given)
    factor = options.frame_subsampling_factor
    if factor is not None and not (isinstance(factor, int) and 1 <= factor <= LONGEST_PERIOD):
        raise UsageError(f"--frame-subsampling-factor must be from 1 to {LONGEST_PERIOD}")
    files = [SourceFile(path), *([SourceFile(Path(options.counts))] if options.counts else [])]
    model = model_file.read(files[0])
    network = model.network
    inputs = [Port(name) for name, _ in network.each("Input")]
    inputs.sort(key=lambda port: port.name == "ivector")
    outputs = ["output"] if "output" in network.outputs else network.outputs
    graph = SourceGraph(list(network.nodes.values()), inputs, outputs, {})
    return SourceModel(graph, files, normalize=partial(_normalized, model, files, options))


def _normalized(
    model: model_file.KaldiModel,
    files: Sequence[SourceFile],
    options: Options,
    inputs: Sequence[Port],
    outputs: Sequence[str],
) -> SourceModel:
    network, outputs = model.network, list(outputs)
    features = _cut(network, inputs, outputs)
    named = [name for name, x in network.nodes.items() if name == x.name and x.operator != "Input"]
    notes = _adjust_scores(model, files[1:], options, outputs)
    factor = options.frame_subsampling_factor
    if model.looks_like_chain and factor is None:
        notes.append(
            "This looks like a chain model. Its decoder expects one row for every few frames: "
            "add --frame-subsampling-factor 3, or what its frame_subsampling_factor file says."
        )
    streaming = options.streaming or options.remove_memory
    graph, states, metadata = plan(network, features, outputs, factor or 1, streaming)
    return SourceModel(
        graph,
        files,
        states=states,
        metadata={"kaldi": metadata},
        notes=notes,
        side_inputs={port.name for port in graph.inputs} - {features},
        inner_tensors=named,
    )


def _cut(network: Network, inputs: Sequence[Port], outputs: Sequence[str]) -> str:
    """Keep what lies between the ends, and return the input that takes the frames."""
    for port in inputs:
        network.add_input(port.name, network.widths[port.name])
    network.keep_needed_by(outputs)
    needed = [name for name, _ in network.each("Input")]
    for name, type, shape in inputs:
        rows, width = "1" if name == "ivector" else "frames", network.widths[name]
        if name not in needed:
            raise UsageError(f"--input names {name!r}, which no output depends on")
        fits = shape is None or (len(shape) == 2 and shape[1] == width and shape[0] != 0)
        if not fits or type not in (None, types.f32) or (shape and rows == "1" and shape[0] != 1):
            raise UsageError(f"the input {name!r} must be f32[{rows},{width}]")
    if both := [name for name in outputs if name in needed]:
        raise UsageError(f"{both[0]!r} cannot be both an input and an output")
    features = [name for name in needed if name != "ivector"]
    if len(features) != 1:
        raise ConversionError(
            f"the outputs must read one input of frames besides 'ivector', but read {features}",
            advice="Choose other nodes with --input or --output.",
        )
    return features[0]


def _adjust_scores(
    model: model_file.KaldiModel, counts: Sequence[SourceFile], options: Options, outputs: list[str]
) -> list[str]:
    """Returns notes on what was asked for and proved needless."""
    notes = []
    for name in outputs if options.remove_output_softmax else ():
        if not scores.remove_softmax(model.network, name):
            notes.append(f"There was no softmax to remove from {name!r}.")
    if options.counts is None:
        return notes
    if counts:
        log_priors = scores.log_priors_of_counts(counts[0])
    elif model.priors is None:
        raise ConversionError(
            "it holds no priors", advice="Give --counts the file of class frame counts."
        )
    elif not (priors := model.priors.read()).size:
        return [*notes, "The model's priors are empty, so, as in Kaldi, nothing is subtracted."]
    elif not (priors > 0).all():
        raise ConversionError(
            "some of its priors are not positive", advice="Give --counts a file instead."
        )
    else:
        log_priors = np.log(priors)
    for name in outputs:
        scores.subtract(model.network, name, log_priors)
    return notes
