"""Adds nnet1's components. They see just the utterance, where later ones see padding too."""

from collections.abc import Sequence

from moconv import ConversionError
from moconv.errors import within
from moconv.graph import Tensor
from moconv_kaldi.components.widths import patch_widths
from moconv_kaldi.network import Component, Fields, Network


def add_sequence(network: Network, components: Sequence[Component], x: str) -> str:
    for type, fields in components:
        taken, width = fields["input_dim"], fields["output_dim"]
        network.check_width(x, taken)
        x = _add(network, type, fields.without("input_dim", "output_dim"), x, width)
        x = network.add("Sized", [x], width, width=width)
    return x


def _add(network: Network, type: str, fields: Fields, x: str, width: int) -> str:
    match type:
        case "Splice":
            padded = network.apply("RepeatEdges", x)
            return network.append([network.offset(padded, at) for at in fields["context"]])
        case "ParallelComponent":
            return network.append(_side_by_side(network, fields["networks"], x))
        case "MultiBasisComponent":
            bases, selector = fields["networks"], fields["selector"]
            first, weights = _side_by_side(network, [bases[0], selector], x)
            features = network.columns(x, 0, bases[0][0].fields["input_dim"])
            others = [add_sequence(network, basis, features) for basis in bases[1:]]
            return network.add(type, [weights, _whole(network, weights), first, *others], width)
        case "SimpleSentenceAveragingComponent":
            return network.add(type, [_whole(network, x)], width, **fields)
        case "SentenceAveragingComponent":
            y = add_sequence(network, fields["networks"][0], x)
            mean = network.add(f"Simple{type}", [_whole(network, y)], network.widths[y])
            return network.append([mean, x])
        case "RecurrentComponent":
            y = network.add("Pending", [], width)
            total = _both_products(network, fields, "", x, _earlier(network, y, -1))
            return network.define(y, network.add("Tanh", [total], width))
        case "LstmProjected":
            return _lstm(network, fields, "", x, -1)
        case "BlstmProjected":
            forward = _lstm(network, fields, "", x, -1)
            return network.append([forward, _lstm(network, fields, "backward_", x, 1)])
        case "ConvolutionalComponent":
            taken = patch_widths(fields, *fields["filters"].shape)[0]
            with within("with its <PatchStride> and its filters"):
                network.check_width(x, taken)
    return network.add(type, [x], width, **fields)


def _side_by_side(network: Network, nested: Sequence[Sequence[Component]], x: str) -> list[str]:
    """Each nested network takes the next columns."""
    results, first = [], 0
    for components in nested:
        count = components[0].fields["input_dim"]
        results.append(add_sequence(network, components, network.columns(x, first, count)))
        first += count
    network.check_width(x, first)
    return results


def _whole(network: Network, x: str) -> str:
    return network.apply("Whole", x)


def _earlier(network: Network, x: str, step: int) -> str:
    return network.offset(network.apply("InUtterance", x), step)


def _product(network: Network, x: str, weights: Tensor, **bias: Tensor) -> str:
    network.check_width(x, weights.shape[1])
    return network.add("Affine", [x], weights.shape[0], linear_params=weights, **bias)


def _both_products(network: Network, fields: Fields, prefix: str, x: str, earlier: str) -> str:
    of_input = _product(
        network, x, fields[f"{prefix}input_weights"], bias_params=fields[f"{prefix}bias"]
    )
    of_earlier = _product(network, earlier, fields[f"{prefix}recurrent_weights"])
    return network.apply("Sum", of_input, of_earlier)


def _lstm(network: Network, fields: Fields, prefix: str, x: str, step: int) -> str:
    projection, cells = fields[f"{prefix}projection"], fields["cell_dim"]
    c, r = network.add("Pending", [], cells), network.add("Pending", [], projection.shape[0])
    gates = _both_products(network, fields, prefix, x, _earlier(network, r, step))
    if network.widths[gates] != 4 * cells:
        raise ConversionError(f"its weights are not those of <CellDim> {cells}")
    peepholes = tuple(fields[f"{prefix}{gate}_peephole"] for gate in ("input", "forget", "output"))
    both = network.add(
        "LstmCell", [gates, _earlier(network, c, step)], 2 * cells,
        peepholes=peepholes, cell_clip=fields.get("cell_clip", 50.0),
    )  # fmt: skip
    network.define(c, network.columns(both, 0, cells))
    return network.define(r, _product(network, network.columns(both, cells, cells), projection))
