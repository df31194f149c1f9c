"""The decoder's parts, each spelled so that OpenVINO finds its fused kernel for it."""

from moconv.plugin import extractors_in

ALL = extractors_in(__name__)
