"""The XML that ties a body's inputs and results to the ports of its layer."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Node

_BY_ROWS = ' axis="0" start="0" end="-1" stride="1" part_size="1"'


def port_map(node: Node, key: str, result_ids: Sequence[int]) -> str:
    """For the body in the attribute `key`. Its inputs are its first layers."""
    if node.op is ops.Loop:
        return _of_loop(node, result_ids)
    ports = len(node.inputs)
    entries = [_entry("input", port, port - 1) for port in range(1, ports)]
    entries += [_entry("output", port, id) for port, id in enumerate(result_ids, ports)]
    tag = key.replace("body", "port_map")
    return f"<{tag}>{''.join(entries)}</{tag}>"


def _of_loop(node: Node, result_ids: Sequence[int]) -> str:
    carried, ports = node.attributes["carried"], len(node.inputs)
    sliced = range(carried, carried + node.attributes["sliced"])
    condition, *results = result_ids
    entries = [_entry("input", -1, 0, ' purpose="current_iteration"')]
    entries += [
        _entry("input", 2 + at, 1 + at, _BY_ROWS * (at in sliced)) for at in range(ports - 2)
    ]
    entries += [
        _entry("output", ports + at, id, _BY_ROWS * (at >= carried))
        for at, id in enumerate(results)
    ]
    entries.append(_entry("output", -1, condition, ' purpose="execution_condition"'))
    edges = [f'<edge from-layer="{results[at]}" to-layer="{1 + at}"/>' for at in range(carried)]
    return f"<port_map>{''.join(entries)}</port_map><back_edges>{''.join(edges)}</back_edges>"


def _entry(kind: str, port: int, layer: int, extra: str = "") -> str:
    return f'<{kind} external_port_id="{port}" internal_layer_id="{layer}"{extra}/>'
