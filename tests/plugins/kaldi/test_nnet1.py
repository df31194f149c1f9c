"""nnet1 against `nnet-forward`."""

from itertools import cycle

import numpy as np
import pytest

from moconv import ConversionError
from moconv.testing import assert_close, normal
from tests.support.kaldi import Converted, as_text, forward, kaldi, needs_kaldi
from tests.support.nnet1_text import (
    affine,
    component,
    convolution,
    listed,
    lstm,
    network,
    splice,
    weights,
)

pytestmark = needs_kaldi


def plain(type, width=6):
    return component(type, width, width)


def pooling(type, taken, given, size, step, stride):
    return component(
        type, taken, given, f"<PoolSize> {size} <PoolStep> {step} <PoolStride> {stride}"
    )


def parallel(taken, given, *networks):
    nested = [f"<NestedNnet> {at} {text}" for at, text in enumerate(networks, 1)]
    count = f"<NestedNnetCount> {len(networks)}"
    return component("ParallelComponent", taken, given, count, *nested, "</ParallelComponent>")


def average(options):
    return component("SimpleSentenceAveragingComponent", 6, 6, options)


STREAMING = {
    "dense": [
        component("AddShift", 6, 6, "<LearnRateCoef> 0", weights(6)),
        splice(6, [-2, 0, 3]),
        component("Rescale", 18, 18, weights(18)),
        component("LinearTransform", 18, 6, weights(6, 18)),
        plain("Sigmoid"),
        component("Dropout", 6, 6, "<DropoutRate> 0.3"),
        plain("Softmax"),
    ],
    "columns": [
        component("Copy", 6, 4, listed([6, 1, 1, 3])),
        component("ParametricRelu", 4, 4, weights(4), weights(4, seed=1)),
        plain("LengthNormComponent", 4),
        component("BlockSoftmax", 4, 4, listed([1, 3])),
    ],
    "convolutions": [
        splice(6, [-1, 0, 1]),
        convolution(18, 12, size=3, step=1, stride=6, filters=3, filter_size=9),
        plain("Tanh", 12),
        pooling("MaxPoolingComponent", 12, 9, size=2, step=1, stride=3),
        convolution(9, 8, size=3, step=2, stride=9, filters=2, filter_size=3),
        pooling("AveragePoolingComponent", 8, 4, size=2, step=2, stride=2),
    ],
    "frame pooling": [
        component(
            "FramePoolingComponent", 6, 4, "<FeatureDim> 2 <LearnRateCoef> 1 <Normalize> T",
            "<FrameOffset> [ 0 1 ] <FrameWeight>", weights(3), weights(1),
        ),
    ],
    "delayed lstm": [splice(6, [4]), lstm(6, 5, 3, "<CellClip> 0.3"), lstm(3, 4, 2)],
    "rnn": [
        splice(6, [-3, -1]),
        component("RecurrentComponent", 12, 4, weights(4, 12), weights(4, 4), weights(4)),
    ],
    "parallel contexts": [parallel(6, 9, network(splice(2, [-3, 0, 2])), network(lstm(4, 3, 3)))],
    "rbm": [component("Rbm", 6, 4, "gauss bern", weights(4, 6), weights(6), weights(4))],
    "kl": [plain("HiddenSoftmax"), component("KlHmm", 6, 3, as_text(np.abs(normal(3, 6))))],
}  # fmt: skip
WHOLE = {
    "stacked splices": [splice(6, [-2, 1]), affine(12, 3), splice(3, [-4, 0, 5])],
    "splice after lstm": [lstm(6, 4, 3), splice(3, [-1, 2]), lstm(6, 4, 3)],
    "blstm": [splice(6, [-1, 2]), lstm(12, 4, 3, "<CellClip> 0", both_ways=True)],
    "averages": [
        splice(6, [1]), average("<Shrinkage> 2"), average("<OnlySumming> T"), lstm(6, 3, 2),
    ],
    "multi-basis": [
        component(
            "MultiBasisComponent", 6, 3, "<SelectorLearnRateCoef> 1 <Selector>",
            network(affine(2, 2), affine(2, 2), plain("Softmax", 2)), "<NumBasis> 2 <Basis> 1",
            network(affine(4, 3)), "<Basis> 2", network(plain("Tanh", 4), affine(4, 3)),
        ),
    ],
}  # fmt: skip


@pytest.mark.parametrize("name", STREAMING | WHOLE)
def test_a_network(name, tmp_path):
    text, binary = tmp_path / "text.nnet", tmp_path / "binary.nnet"
    text.write_text(network(*(STREAMING | WHOLE)[name]))
    kaldi("nnet-copy", text, binary)
    utterances = [normal(frames, 6) for frames in (1, 2, 23)]
    expected = forward("nnet-forward", text, utterances)
    for converted in map(Converted, (text, binary)):
        for frames, want in zip(utterances, expected, strict=True):
            assert_close(converted(frames), want)
    if name in WHOLE:
        with pytest.raises(ConversionError, match="cannot stream: node 'component"):
            Converted(binary, streaming=True)
    else:
        chunked = Converted(binary, streaming=True)
        for frames, want in zip(utterances, expected, strict=True):
            assert_close(chunked.stream(frames, cycle([1, 4])), want)
