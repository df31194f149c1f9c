"""Operators that cut a tensor into several, or join several."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from moconv import ops
from moconv.graph import Ints, Value
from moconv.lowerings.basics import along, cast, concat, pad_axis, size, slice_axis, vector
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Size, Sizes, result_type
from moconv_torch.extractors.shaping import at_least, meshgrid

extractor = Extractors(by_name=True)


@extractor("aten.unbind")
def unbind(x: Value, node: SourceNode, dim: int = 0) -> Sequence[Value]:
    return [ops.Squeeze(y, [dim]) for y in ops.Split(x, dim, num_splits=len(node.outputs))]


@extractor("aten.split")
def split(x: Value, split_size: Size | Sizes, node: SourceNode, dim: int = 0) -> Sequence[Value]:
    if isinstance(split_size, tuple):
        return split_with_sizes(x, split_size, dim)
    return split_with_sizes(x, (*[split_size] * (len(node.outputs) - 1), -1), dim)


@extractor("aten.split_with_sizes")
def split_with_sizes(x: Value, split_sizes: Sizes, dim: int = 0) -> Sequence[Value]:
    return ops.VariadicSplit(x, dim, vector(*split_sizes))


@extractor("aten.chunk")
def chunk(x: Value, chunks: int, node: SourceNode, dim: int = 0) -> Sequence[Value]:
    return split(x, (size(x, dim) + (chunks - 1)) / chunks, node, dim)


@extractor("aten.cat", "aten.concat", "aten.concatenate")
def cat(tensors: tuple[Value, ...], node: SourceNode, dim: int = 0) -> Value:
    """An empty vector joins anything."""
    parts = [x for x in tensors if x.shape != (0,)] or tensors[:1]
    return concat([cast(x, result_type(node)) for x in parts], dim)


@extractor("aten.stack")
def stack(tensors: tuple[Value, ...], node: SourceNode, dim: int = 0) -> Value:
    return cat(tuple(ops.Unsqueeze(x, [dim]) for x in tensors), node, dim)


@extractor("aten.tensor_split")
def tensor_split(
    x: Value, node: SourceNode, sections: Size = 0, indices: Sizes = (), dim: int = 0
) -> Sequence[Value]:
    """The first sections take the remainder."""
    if sections != 0:
        each, rest = size(x, dim) / sections, size(x, dim) % sections
        indices = tuple(each * at + ops.Minimum(rest, at) for at in range(1, len(node.outputs)))
    return [slice_axis(x, dim, *ends) for ends in pairwise((0, *indices, ops.END))]


@extractor.each({"aten.vsplit": 0, "aten.hsplit": 1, "aten.dsplit": 2})
def split_along(
    axis: int, x: Value, node: SourceNode, sections: int = 0, indices: Ints = ()
) -> Sequence[Value]:
    return tensor_split(x, node, sections, indices, min(axis, x.rank - 1))


@extractor("aten.hstack")
def hstack(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    return cat(at_least(1, tensors=tensors), node, 1 if tensors[0].rank > 1 else 0)


@extractor("aten.vstack")
def vstack(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    return cat(at_least(2, tensors=tensors), node, 0)


@extractor("aten.dstack")
def dstack(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    return cat(at_least(3, tensors=tensors), node, 2)


@extractor("aten.column_stack")
def column_stack(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    return cat(tuple(along(x, 0, 2) for x in tensors), node, 1)


@extractor("aten.cartesian_prod")
def cartesian_prod(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    columns = tuple(ops.Reshape(x, [-1]) for x in meshgrid(tensors))
    return stack(columns, node, 1) if columns[1:] else tensors[0]


@extractor("aten.block_diag")
def block_diag(tensors: tuple[Value, ...], node: SourceNode) -> Value:
    def joined(a: Value, b: Value) -> Value:
        return concat([pad_axis(a, 1, 0, size(b, 1)), pad_axis(b, 1, size(a, 1), 0)], 0)

    return reduce(joined, (cast(x, result_type(node)) for x in at_least(2, tensors=tensors)))
