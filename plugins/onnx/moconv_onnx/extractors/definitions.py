"""Rare operators that ONNX defines as functions of others. They are taken at its word."""

from typing import Any

from moconv.graph import Value
from moconv.plugin import Extractors
from moconv.source import SourceGraph, SourceNode

extractor = Extractors()

_FIRST_VERSIONS = {
    "Bernoulli": 15, "BlackmanWindow": 17, "CenterCropPad": 18,
    "GeGLU": 29, "GroupedMatMul": 29, "HammingWindow": 17, "HannWindow": 17, "LinearAttention": 27,
    "LogCumSumExp": 29, "MeanVarianceNormalization": 9, "NegativeLogLikelihoodLoss": 12, "Pack": 29,
    "SoftmaxCrossEntropyLoss": 12, "SwiGLU": 28, "Unpack": 29,
}  # fmt: skip


def by_definition(*inputs: Value | None, node: SourceNode, **attributes: Any) -> SourceGraph:
    from moconv_onnx.standard_functions import definition  # importing onnx takes most of a second

    return definition(node, inputs)


for _operator, _version in _FIRST_VERSIONS.items():
    extractor(_operator, since=_version)(by_definition)
