"""Splits the matrix product of appended parts, where separate products are faster."""

from itertools import groupby

from moconv_kaldi.network import Network
from moconv_kaldi.ordering import groups_in_order

_AFFINE = ("AffineComponent", "NaturalGradientAffineComponent", "FixedAffineComponent")


def hoist_products(network: Network) -> None:
    """What a recurrent layer takes from below is multiplied once, not at every step."""
    groups = groups_in_order(network.reads())
    group_of = {name: at for at, group in enumerate(groups) for name in group}
    for name, node in network.each(*_AFFINE, "LinearComponent"):
        append = network.nodes[node.inputs[0]]
        if append.operator != "Append" or not network.widths[node.inputs[0]]:
            continue
        in_loop = {x for x in append.inputs if group_of[x] == group_of[name]}
        if not in_loop or in_loop == set(append.inputs):
            continue
        fields = {"linear_params" if k == "params" else k: v for k, v in node.attributes.items()}
        bias = {"bias_params": fields.pop("bias_params")} if "bias_params" in fields else {}
        products, first = [], 0
        for is_in_loop, run in groupby(append.inputs, in_loop.__contains__):
            x = network.append(list(run))
            own, bias = ({}, bias) if is_in_loop else (bias, {})
            width = network.widths[name]
            products.append(network.add("Affine", [x], width, first_column=first, **fields, **own))
            first += network.widths[x]
        network.put(name, "Sum", products)
