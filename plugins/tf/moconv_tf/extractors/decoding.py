"""From scores to labels, which TensorFlow gives as a sparse tensor."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import arange, cast, move_axis, pad_axis, size, sizes, stack, vector
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.lowerings.scatter import scatter_nd
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("CTCGreedyDecoder")
def ctc_greedy(
    scores: Value, lengths: Value, *, blank_index: int = -1, merge_repeated: bool = False
) -> Sequence[Value]:
    """The scores are [time, batch, class]."""
    scores = move_axis(scores, 0, 1)
    best = ops.Squeeze(argmax_or_argmin(scores, 2, "max"), [2])
    is_inside = arange(size(scores, 1)) < ops.Unsqueeze(cast(lengths, types.i64), [1])
    is_kept = is_inside & ~ops.Equal(best, constant(blank_index) % size(scores, 2))
    if merge_repeated:
        is_kept = is_kept & ~ops.Equal(best, pad_axis(best, 1, 1, -1, -1))
    counts = ops.CumSum(cast(is_kept, types.i64), 1)
    found = ops.Transpose(ops.NonZero(is_kept), [1, 0])
    return (
        stack([ops.Gather(found, 0, 1), ops.GatherND(counts, found) - 1], 1),
        ops.GatherND(best, found),
        vector(size(scores, 0), ops.ReduceMax(counts, [0, 1])),
        -ops.ReduceSum(ops.Select(is_inside, ops.ReduceMax(scores, [2]), 0), [1], keep_dims=True),
    )


@extractor("SparseToDense")
def sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    indices = indices if indices.rank == 2 else ops.Reshape(indices, [-1, 1])
    updates = ops.Broadcast(values, sizes(indices, [0]))
    return scatter_nd(ops.Broadcast(default, shape, mode="numpy"), indices, updates, "none")
