"""Writes nnet1 networks as text, with random parameters."""

from moconv.testing import normal
from tests.support.kaldi import as_text


def weights(*shape, seed=0):
    return as_text(normal(*shape, seed=seed) * 0.6)


def listed(values):
    return f"[ {' '.join(map(str, values))} ]"


def component(type, taken, given, *data):
    return "\n".join([f"<{type}> {given} {taken}", *data, "<!EndOfComponent>"])


def network(*components):
    return "\n".join(["<Nnet>", *components, "</Nnet>", ""])


def affine(taken, given):
    return component(
        "AffineTransform", taken, given, "<LearnRateCoef> 1", weights(given, taken), weights(given)
    )


def splice(width, offsets):
    return component("Splice", width, width * len(offsets), listed(offsets))


def lstm(taken, cells, projection, options="", both_ways=False):
    shapes = [(4 * cells, taken), (4 * cells, projection), (4 * cells,), *[(cells,)] * 3]
    shapes = [*shapes, (projection, cells)] * (1 + both_ways)
    arrays = [weights(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    type = "BlstmProjected" if both_ways else "LstmProjected"
    return component(
        type, taken, projection * (1 + both_ways), f"<CellDim> {cells} {options}", *arrays
    )


def convolution(taken, given, size, step, stride, filters, filter_size):
    return component(
        "ConvolutionalComponent", taken, given,
        f"<PatchDim> {size} <PatchStep> {step} <PatchStride> {stride} <MaxNorm> 0",
        "<Filters>", weights(filters, filter_size), "<Bias>", weights(filters),
    )  # fmt: skip
