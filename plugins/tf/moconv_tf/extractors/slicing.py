"""Slices."""

from moconv import ops
from moconv.graph import Value, constant
from moconv.lowerings.slicing import strided_slice
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("Slice")
def slice_(x: Value, begin: Value, lengths: Value) -> Value:
    """A length of -1 takes the rest."""
    stops = ops.Select(lengths < 0, ops.END, begin + lengths)
    return ops.Slice(x, begin, stops, constant([1] * x.rank, begin.type), list(range(x.rank)))


extractor("StridedSlice")(strided_slice)
