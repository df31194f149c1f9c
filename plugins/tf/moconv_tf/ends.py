"""A model's inputs and outputs: those of its signature, or else what its graph suggests."""

from collections.abc import Sequence
from typing import Any

from moconv import ConversionError
from moconv.source import Port, SourceNode, inverted, reachable
from moconv_tf import operators
from moconv_tf.files import tensors
from moconv_tf.records import Records
from moconv_tf.scopes import Scopes, uses_scopes
from moconv_tf.tracing import alias, ancestors, node_of, with_port


def needed_by(signature: Any, main_op: str, protos: Sequence[Any]) -> list[Any]:
    """This leaves out a TF2 model's other signatures, and the large functions that save it."""
    reads = {proto.name: proto.input for proto in protos}
    ends = [node_of(entry.value.name) for entry in (*signature.inputs, *signature.outputs)]
    needed = reachable(
        [*ends, node_of(main_op)],
        lambda name: [node_of(x.lstrip("^")) for x in reads.get(name, ())],
    )
    return [proto for proto in protos if proto.name in needed]


def of_signature(records: Records, signature: Any) -> tuple[list[Port], list[str]]:
    """The keys become the names, in sorted order. An output named like an input gets a suffix."""
    for entry in (*signature.inputs, *signature.outputs):
        if not entry.value.name:
            raise ConversionError(
                f"{entry.key!r} is a sparse or ragged tensor",
                advice="Export a signature of dense ones.",
            )
    placeholders = {port.name: port for port in records.inputs}
    inputs, keys = [], {}
    for entry in sorted(signature.inputs, key=lambda entry: entry.key):
        name, type = with_port(entry.value.name), tensors.element_type(entry.value.dtype)
        declared = Port(name, type, tensors.shape(entry.value.tensor_shape))
        inputs.append(placeholders.pop(name, declared)._replace(name=entry.key))
        keys[name] = entry.key
    records.nodes = [
        node._replace(outputs=[name if name not in keys else "" for name in node.outputs])
        for node in records.nodes
    ] + [alias(name, key) for name, key in keys.items()]
    for name in keys:
        records.constants.pop(name, None)
    outputs = []
    for entry in sorted(signature.outputs, key=lambda entry: entry.key):
        outputs.append(entry.key + "_output" * (entry.key in keys.values()))
        records.nodes.append(alias(outputs[-1], with_port(entry.value.name)))
    records.inputs = list(placeholders.values())
    # A placeholder that the signature leaves out is an input too, if the outputs read it.
    needed = ancestors(records.nodes, outputs) if placeholders else {}
    return inputs + [port for port in records.inputs if port.name in needed], outputs


def declared_outputs(signature: Any) -> dict[str, Port]:
    return {
        x.key: Port(x.key, tensors.element_type(x.value.dtype), tensors.shape(x.value.tensor_shape))
        for x in (signature.outputs if signature else ())
    }


def of_graph(records: Records) -> tuple[list[Port], list[str]]:
    """The outputs are the nodes that nothing reads, apart from upkeep and its leftovers."""
    reads = [(node.name, [node_of(name) for name in node.inputs]) for node in records.nodes]
    readers, followers = inverted(reads), inverted([*reads, *records.controls.items()])

    def after(roots: list[str], edges: dict[str, list[str]]) -> dict[str, None]:
        return reachable(roots, lambda name: edges.get(name, ()))

    def named(*kinds: str) -> list[str]:
        return [node.name for node in records.nodes if node.operator in kinds]

    fed = after([node_of(port.name) for port in records.inputs], readers)
    upkeep = after(
        [node.name for node in records.nodes if operators.is_upkeep(node.operator)], readers
    )
    leftovers = after(named("SaveV2", "Const (text)", "Refused", *operators.VARIABLES), followers)
    inner = (
        Scopes(records.nodes, records, ()).inner_nodes() if uses_scopes(records.nodes) else set()
    )
    ends = [
        node
        for node in records.nodes
        if node.name not in followers and node.name not in upkeep and node.name not in inner
        if node.name in fed or node.name not in leftovers
    ]
    # A loop has an Exit for each of its variables, wanted or not.
    ends = [node for node in ends if node.operator != "Exit"] or ends
    outputs = [name for node in ends for name in _results(node)]
    # Freezing and saving leave placeholders behind that nobody is meant to feed.
    needed = ancestors(records.nodes, outputs)
    unread = [
        port
        for port in records.inputs
        if port.type and port.shape is not None and node_of(port.name) not in followers
        if "unused_control_flow_input" not in port.name
    ]
    return [port for port in records.inputs if port.name in needed or port in unread], outputs


def _results(node: SourceNode) -> Sequence[str]:
    has_scratch = node.operator.startswith(("FusedBatchNorm", "Merge"))
    return node.outputs[:1] if has_scratch else node.outputs
