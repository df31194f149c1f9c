"""Means and deviations over time. Moments are a count, sums, and perhaps sums of squares."""

from functools import reduce

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import cast, concat, size
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import split, width
from moconv_kaldi.extractors.descriptors import repeat_row

extractor = Extractors()

_LEAST_BASIS_WEIGHT = 0.1


@extractor("StatisticsExtractionComponent")
def frame_moments(x: Value, *, include_varinance: bool) -> Value:
    return concat([repeat_row(constant([[1.0]]), x), x, *([x * x] if include_varinance else [])], 1)


@extractor("UtteranceMoments")
def utterance_moments(
    x: Value, exists: Value, clock: Value, *, window: range, include_varinance: bool
) -> Value:
    place = clock - window.start
    counted = exists & (place >= 0) & (clock < window.stop) & ops.Equal(place % window.step, 0)
    x = ops.Select(counted, x, 0)
    terms = [cast(counted, types.f32), x, *([x * x] if include_varinance else [])]
    return concat([_total(term) for term in terms], 1)


@extractor("StatisticsPoolingComponent")
def mean_and_deviation(
    moments: Value, *, num_log_count_features: int, output_stddevs: bool, variance_floor: float
) -> Value:
    count, sums = split(moments, 1, width(moments) - 1)
    parts = [sums / count]
    if output_stddevs:
        mean, mean_square = ops.Split(parts[0], 1, num_splits=2)
        parts = [mean, ops.Sqrt(ops.Maximum(mean_square - mean * mean, variance_floor))]
    if num_log_count_features:
        parts.insert(0, ops.Tile(ops.Log(count), [1, num_log_count_features]))
    return concat(parts, 1)


@extractor("SimpleSentenceAveragingComponent")
def sentence_average(x: Value, *, shrinkage: float = 0.0, only_summing: bool = False) -> Value:
    return _total(x) if only_summing else _total(x) / (cast(size(x, 0), types.f32) + shrinkage)


@extractor("MultiBasisComponent")
def multi_basis(weights: Value, all_weights: Value, *bases: Value) -> Value:
    """A basis that has too little weight over the utterance is left out."""
    if width(weights) != len(bases) or len({width(basis) for basis in bases}) > 1:
        raise ConversionError("its selector and its bases do not fit together")
    used = ops.Select(_total(all_weights) > _LEAST_BASIS_WEIGHT, weights, 0)
    return reduce(ops.Add, map(ops.Multiply, split(used, *[1] * len(bases)), bases))


def _total(x: Value) -> Value:
    return ops.ReduceSum(x, [0], keep_dims=True)
