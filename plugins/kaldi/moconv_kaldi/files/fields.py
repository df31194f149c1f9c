"""A component's tagged fields. Only its tag says what a field holds."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from moconv import ConversionError
from moconv.graph import Ints
from moconv_kaldi.files.stream import Stream
from moconv_kaldi.limits import DEEPEST_NESTING, MOST_COLUMNS, at_most
from moconv_kaldi.network import Component, Fields


def positive(stream: Stream) -> int:
    return _integer_from(1, stream)


def not_negative(stream: Stream) -> int:
    return _integer_from(0, stream)


def _integer_from(least: int, stream: Stream) -> int:
    start, value = stream.at, stream.integer()
    if value < least:
        raise ConversionError(f"the size at byte {start:,} is {value}, but must be {least} or more")
    at_most(value, MOST_COLUMNS, f"the size at byte {start:,}")
    return value


def integers(stream: Stream) -> Ints:
    return stream.integers()


def _column_map(stream: Stream) -> Ints:
    """Early binary files hold floats, of which Kaldi distrusts the last."""
    if not stream.starts_with(b"FV "):
        return stream.integers()
    columns = np.nan_to_num(stream.vector().read()).tolist()
    return (*map(round, columns[:-1]), len(columns) - 1)


def _pairs(stream: Stream) -> tuple[Ints, ...]:
    flat = stream.integers(in_each=2)
    return tuple(zip(flat[::2], flat[1::2], strict=True))


_TAGS_BY_READER: dict[Callable[[Stream], Any], str] = {
    positive: """
        BlockDim CellDim DctDim DctKeepDim Dim FeatureDim FiltXDim FiltXStep FiltYDim FiltYStep
        HeightIn HeightOut HeightSubsampleOut InputDim InputPeriod InputXDim InputYDim InputZDim
        KeyDim NumBlocks NumFiltersIn NumFiltersOut NumHeads NumRepeats OutputDim OutputPeriod
        PatchDim PatchStep PatchStride PoolSize PoolStep PoolStride PoolXSize PoolXStep PoolYSize
        PoolYStep PoolZSize PoolZStep RecurrentDim TimeStride ValueDim""",
    not_negative: """
        ConstComponentDim InputVectorization LeftContext NumLeftInputs NumLeftInputsRequired
        NumLogCountFeatures NumRightInputs NumRightInputsRequired RightContext""",
    lambda stream: stream.number(): """
        BatchNormComponent.Count CellClip DropoutProportion DropoutScale Epsilon KeyScale P Power
        Scale Shrinkage Stddev TargetRms VarianceFloor""",
    lambda stream: stream.flag(): """
        AddLogStddev AppendedConv DctComponent.Reorder IncludeVarinance OnlySumming OutputContext
        OutputStddevs UseDropout""",
    lambda stream: True: "DropoutMaskComponent.Continuous",
    _column_map: "ColumnMap",
    integers: "Context FrameOffset Reorder RequiredTimeOffsets Sizes TimeOffsets",
    _pairs: "TimeHeightConvolutionComponent.Offsets",
    Stream.vector: """
        Bias BiasParams NaturalGradientPerElementScaleComponent.Params Offsets Output
        OutputGruNonlinearityComponent.w_h PerElementScaleComponent.Params Scales StatsMean
        StatsVar""",
    Stream.matrix: "CuMatrix FilterParams Filters LinearParams Params w_h",
}
_READERS = {tag: reader for reader, tags in _TAGS_BY_READER.items() for tag in tags.split()}

_TRAINING_TAGS = """
    ActiveScalingCount Alpha AlphaInOut AlphaLearnRateCoef AvgInput AvgInputCount BackpropScale
    BetaLearnRateCoef BiasLearnRateCoef CellDiffClip ClipGradient ClippingThreshold Continuous Count
    DerivAvg DerivSum DiffClip DropoutPerFrame DropoutRate DropoutRetention EntropyStats GradClip
    GradientBoost IsGradient IsUpdatable L2Regularize LearnRateCoef LearningRate LearningRateFactor
    MaxChange MaxChangePerMinibatch MaxChangePerSample MaxChangeScaleStats MaxMemoryMb MaxNorm
    MaxRowsProcess NormBasedClipping NumBackpropped NumDimsProcessed NumDimsSelfRepaired
    NumElementsClipped NumElementsProcessed NumElementsZeroed NumMinibatchesHistory
    NumSamplesHistory NumSelfRepaired NumZeroingBoundaries OderivCount OderivRms OderivSum
    OrthonormalConstraint PosteriorStats Rank RankIn RankInOut RankOut RecurrenceInterval
    SelectorLearnRateCoef SelfRepairClippedProportionThreshold SelfRepairConfig
    SelfRepairLowerThreshold SelfRepairProb SelfRepairScale SelfRepairTarget SelfRepairThreshold
    SelfRepairTotal SelfRepairUpperThreshold SpecAugmentMaxProportion SpecAugmentMaxRegions
    StatsCount TestMode TimeMaskMaxFrames TimePeriod UpdateCount UpdatePeriod UseNaturalGradient
    ValueAvg ValueSum ZeroedProportion ZeroingInterval ZeroingThreshold
    GeneralDropoutComponent.BlockDim GeneralDropoutComponent.DropoutProportion
    LogSoftmaxComponent.BlockDim RectifiedLinearComponent.BlockDim SigmoidComponent.BlockDim
    SoftmaxComponent.BlockDim TanhComponent.BlockDim"""
_GROUPING_TAGS = "Model ConvolutionModel /ConvolutionModel"
_SKIPPED = frozenset(f"{_TRAINING_TAGS} {_GROUPING_TAGS}".split())


def is_field(tag: str) -> bool:
    return tag[1:-1] in _READERS or tag[1:-1] in _SKIPPED


def read_field(stream: Stream, type: str, fields: Fields, skip: Callable[[], object]) -> None:
    """A tag that is not known becomes a field without a value, which extraction then refuses."""
    tag = stream.token()[1:-1]
    qualified = f"{type}.{tag}"
    key = qualified if qualified in _READERS or qualified in _SKIPPED else tag
    if key in _READERS:
        fields[_keyword(tag)] = _READERS[key](stream)
        return
    if key not in _SKIPPED:
        fields[f"<{tag}>"] = None
    skip()


@cache
def _keyword(tag: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", tag).lower()


def read_component(stream: Stream, depth: int = 0) -> Component:
    """One of nnet2 or nnet3, from its opening tag to its closing one."""
    at_most(depth, DEEPEST_NESTING, "the nesting of components")
    if not stream.peek():
        raise stream.unexpected("a component")
    type, fields = stream.token()[1:-1], Fields()
    # Some old releases closed a component with its opening tag.
    while not (stream.accept(f"</{type}>") or stream.accept(f"<{type}>")):
        if stream.accept("<NumComponents>"):
            count = positive(stream)
            fields["components"] = [read_component(stream, depth + 1) for _ in range(count)]
        elif stream.peek() in ("", "<ComponentName>"):
            raise stream.unexpected(f"a field or </{type}>")
        else:
            read_field(stream, type, fields, skip=stream.skip_values)
    return Component(type, fields)
