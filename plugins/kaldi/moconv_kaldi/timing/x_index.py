"""Kaldi's third index, x, over which DistributeComponent spreads a row's blocks."""

from moconv_kaldi.limits import MOST_NODES, at_most
from moconv_kaldi.network import Network


def resolve_x_index(network: Network, outputs: list[str]) -> None:
    """Give each node a copy for every x at which it is read."""
    if not any(network.each("OffsetX", "ReplaceX", "DistributeComponent")):
        return
    originals, network.nodes = network.nodes, {}
    pending = [(name, 0) for name in outputs]
    while pending:
        name, x = pending.pop()
        if (copy := _at(name, x)) in network.nodes:
            continue
        at_most(len(network.nodes), min(MOST_NODES, 1000 * len(originals)), "the number of nodes")
        node, width = originals[name], network.widths[name]
        if node.operator in ("OffsetX", "ReplaceX"):
            x = (
                node.attributes["value"]
                if "value" in node.attributes
                else x + node.attributes["shift"]
            )
            node = node._replace(operator="Offset", attributes={"frames": 0})
        elif node.operator == "DistributeComponent":
            x, block = divmod(x, max(network.widths[node.inputs[0]] // max(width, 1), 1))
            columns = {"first": block * width, "count": width}
            node = node._replace(operator="Columns", attributes=columns)
        elif node.operator in ("Input", "Frames") and x:
            zeros = {"fill": 0.0, "shape": (1, width)}
            node = node._replace(operator="Missing", inputs=[], attributes=zeros)
        network.nodes[copy] = node._replace(inputs=[_at(input, x) for input in node.inputs])
        network.widths[copy] = width
        pending += [(input, x) for input in node.inputs]


def _at(name: str, x: int) -> str:
    return f"{name}/x={x}" if x else name
