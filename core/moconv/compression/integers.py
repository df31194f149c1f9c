"""`--compress-weights`: chooses each weight's bits and groups, and puts integers in its place."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import gcd, prod
from typing import NamedTuple, TypeAlias

from moconv import ops
from moconv.compression.quantized import Part, Quantized
from moconv.compression.rounding import Rounder, Scheme, Weight
from moconv.compression.selection import Use, weight_uses
from moconv.formats import SaveOptions
from moconv.graph import Graph, Node, Tensor, Value, bodies, types
from moconv.graph.builder import build, unfolded
from moconv.rewriting.driver import in_all_graphs

Decompress: TypeAlias = Callable[[Quantized, Use], Value]
"""Builds the floats of one use of a weight, in the form that a format's runtime knows."""

_GROUP_SIZE = 128
_SMALLEST_GROUP = 16


class Compressed(NamedTuple):
    graph: Graph
    counts: Mapping[str, int]
    """How many weights are stored as "int4" and as "int8", and how many are "unchanged"."""
    saved_bytes: int


def compress(graph: Graph, options: SaveOptions, decompress: Decompress) -> Compressed:
    """Nothing is read yet: the integers are computed as the writer asks for them."""
    uses = list(_all_uses(graph, is_at_end=True))[::-1]
    delicate = {use.key for use, is_last in uses if is_last or use.node.op is ops.Gather}
    tables = {use.key for use, _ in uses if use.node.op is ops.Gather}
    if options.compress_weights == "int4" and not options.group_size:
        usual = _usual_group([use for use, _ in uses if use.key not in delicate])
        options = options._replace(group_size=usual)
    planned: dict[object, Weight] = {}
    for use, _ in uses:
        scheme = _scheme(use, options, use.key in delicate, use.key in tables)
        planned.setdefault(use.key, Weight(use.name or use.node.origin or "", use.tensor, scheme))
    rounder = Rounder(list(planned.values()))
    weights = {key: Quantized(weight, rounder) for key, weight in planned.items()}

    def rewritten(body: Graph) -> Graph:
        inputs: dict[Node, list[Value]] = {}
        for use in weight_uses(body):
            floats = _like(decompress(weights[use.key], use), use.node.inputs[use.position])
            inputs.setdefault(use.node, list(use.node.inputs))[use.position] = floats
        again = {node: build(node.op, xs, node.attributes)[0] for node, xs in inputs.items()}
        return body.substitute({node.outputs[0]: y for node, y in again.items()})

    result = in_all_graphs(graph, rewritten)
    saved = sum(x.weight.source.nbytes - x.levels.nbytes for x in weights.values())
    return Compressed(result, _counts(result), saved)


def _all_uses(graph: Graph, is_at_end: bool) -> Iterator[tuple[Use, bool]]:
    """From last to first, each with whether it is a last layer: one that no other use follows."""
    uses: dict[Node, list[Use]] = {}
    for use in weight_uses(graph):
        uses.setdefault(use.node, []).append(use)
    followed: set[Value] = set()
    for node in reversed(graph.nodes):
        is_followed = not followed.isdisjoint(node.outputs)
        is_last = is_at_end and not is_followed
        found = [(use, is_last) for use in uses.get(node, ())]
        found += (x for body in bodies(node).values() for x in _all_uses(body, is_last))
        if found or is_followed:
            followed.update(node.inputs)
        yield from found


def _usual_group(uses: Sequence[Use]) -> int:
    """128, or 64 for all layers of a model where 128 does not fit most of the weights."""
    sizes = [(prod(use.tensor.shape), use.tensor.shape[use.axis] % _GROUP_SIZE) for use in uses]
    misfits = sum(count for count, rest in sizes if rest)
    return _GROUP_SIZE // 2 if 2 * misfits > sum(count for count, _ in sizes) else _GROUP_SIZE


def _scheme(use: Use, options: SaveOptions, is_delicate: bool, is_table: bool) -> Scheme:
    """Tables and last layers get 8 bits, as do matrices that no group of 4 bits divides."""
    length, most = use.tensor.shape[use.axis], options.group_size
    is_int4 = options.compress_weights == "int4"
    group = _group(length, most) if most and not (is_delicate if is_int4 else is_table) else None
    return Scheme(use.axis, group or length, types.u4 if group and is_int4 else types.u8)


def _group(length: int, most: int) -> int | None:
    """The whole axis, or else a power of two that divides it: OpenVINO misreads other groups."""
    if length <= most and length % 2 == 0:
        return length
    group = gcd(length, most)
    return group if group >= _SMALLEST_GROUP else None


def _like(floats: Value, weight: Value) -> Value:
    if floats.shape != weight.shape:
        floats = ops.Reshape(floats, [size for size in weight.dims if isinstance(size, int)])
    if floats.type is not weight.type:
        floats = unfolded(ops.Convert, [floats], destination_type=weight.type)
    return floats


def _counts(graph: Graph) -> dict[str, int]:
    values = (x for body in graph.with_bodies() for node in body.nodes for x in node.inputs)
    tensors = {(type(x.tensor.data), x.tensor.data): x.tensor for x in values if x.tensor}
    counts: Counter[str] = Counter()
    for tensor in tensors.values():
        if kind := _kind(tensor):
            counts[kind] += prod(tensor.shape)
    return dict(sorted(counts.items()))


def _kind(tensor: Tensor) -> str | None:
    """Scales, zero points, sizes and indices are not weights."""
    if isinstance(tensor.data, Part):
        return f"int{tensor.type.bits}" if tensor.data.name == "levels" else None
    return "unchanged" if tensor.type.is_float or tensor.type.bits <= 8 else None
