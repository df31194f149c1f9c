"""Components that reorder columns, or reduce groups of them."""

from functools import reduce

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Tensor, Value
from moconv.lowerings.basics import concat, slice_axis
from moconv.plugin import Extractors
from moconv_kaldi.components.widths import blocks
from moconv_kaldi.extractors.conventions import chosen, in_blocks, split, width

extractor = Extractors()


@extractor("Copy")
def copy(x: Value, *, columns: Ints) -> Value:
    return chosen(x, np.subtract(columns, 1))


@extractor("PermuteComponent", since=2)
def scatter_columns(x: Value, *, reorder: Ints) -> Value:
    if sorted(reorder) != list(range(width(x))):
        raise ConversionError("its <Reorder> is not an order of its columns")
    return chosen(x, np.argsort(reorder))


@extractor("PermuteComponent", since=3)
def gather_columns(x: Value, *, column_map: Ints) -> Value:
    return chosen(x, column_map)


def _groups(x: Value, count: int) -> Value:
    """[rows, count, neighbours]"""
    return in_blocks(x, blocks(width(x), count, "its columns"))


@extractor("PnormComponent")
def p_norm(x: Value, *, output_dim: int, p: float = 2.0) -> Value:
    if not 0 < p < np.inf:
        raise ConversionError(f"a norm with p = {p} is not supported")
    groups = _groups(x, output_dim)
    if p == 2:
        return ops.ReduceL2(groups, [2])
    return ops.ReduceSum(ops.Abs(groups) ** p, [2]) ** (1 / p)


@extractor("MaxoutComponent")
def maxout(x: Value, *, output_dim: int) -> Value:
    return ops.ReduceMax(_groups(x, output_dim), [2])


@extractor("SumGroupComponent")
def sum_group(x: Value, *, sizes: Ints) -> Value:
    """Groups of one size are summed together, and then put back in order."""
    if not sizes or min(sizes) < 1:
        raise ConversionError("it has an empty group")
    lengths = np.array(sizes)
    starts = np.cumsum(lengths) - lengths
    sums = [
        ops.ReduceSum(chosen(x, starts[lengths == length, None] + np.arange(length)), [2])
        for length in sorted(set(sizes))
    ]
    return chosen(concat(sums, 1), np.argsort(np.argsort(lengths, kind="stable")))


@extractor("SumBlockComponent")
def sum_block(x: Value, *, output_dim: int, scale: float) -> Value:
    return ops.ReduceSum(in_blocks(x, output_dim), [1]) * scale


@extractor("ElementwiseProductComponent")
def elementwise_product(x: Value, *, output_dim: int) -> Value:
    if width(x) != 2 * output_dim:
        return ops.ReduceProd(in_blocks(x, output_dim), [1])
    return ops.Multiply(*split(x, output_dim, output_dim))


@extractor("SpliceMaxComponent")
def splice_max(first: Value, *others: Value) -> Value:
    return reduce(ops.Maximum, others, first)


@extractor("FramePoolingComponent")
def frame_pooling(
    x: Value, *, feature_dim: int, frame_offset: Ints, frame_weights: tuple[Tensor, ...]
) -> Value:
    """Each pool is a weighted sum of some of the frames that are spliced in the row."""
    frames, pools = in_blocks(x, feature_dim), []
    for first, weights in zip(frame_offset, frame_weights, strict=True):
        stop = first + weights.shape[0]
        if not 0 <= first < stop <= width(x) // feature_dim:
            raise ConversionError(f"a pool takes the frames {first} to {stop - 1}, which it lacks")
        pools.append(
            ops.ReduceSum(slice_axis(frames, 1, first, stop) * weights.read()[:, None], [1])
        )
    if not pools:
        raise ConversionError("it has no pools")
    return concat(pools, 1)
