"""Statistics over time: in a sliding window, or over the whole utterance as for an x-vector."""

from moconv import ConversionError
from moconv_kaldi.limits import LONGEST_PERIOD, MOST_FRAMES, at_most
from moconv_kaldi.network import Fields, Network
from moconv_kaldi.timing.utterance import LEAST_X_VECTOR_FRAMES

EXTRACTION, POOLING = "StatisticsExtractionComponent", "StatisticsPoolingComponent"
_WINDOW = ("input_period", "left_context", "right_context")
_LONGEST_CHUNK = 10_000
"""The most frames that Kaldi's recipes make one x-vector of."""


def is_x_vector(network: Network, features: str, outputs: list[str]) -> bool:
    """Whether the outputs see the features only through pooling, and that takes the utterance."""
    seen, unpooled = network.downstream([features]), network.downstream([features], stops=[POOLING])
    return all(name in seen and name not in unpooled for name in outputs) and any(
        _takes_the_utterance(Fields(node.attributes)) for _, node in network.each(POOLING)
    )


def _takes_the_utterance(pooling: Fields) -> bool:
    """An x-vector's window starts at its one row, frame 0. A sliding one is short or looks back."""
    least = _LONGEST_CHUNK if pooling["left_context"] else LEAST_X_VECTOR_FRAMES
    return bool(pooling["right_context"] + pooling["input_period"] >= least)


def pool_utterances(network: Network) -> None:
    """Each pooling becomes the one row that it has at frame 0."""
    pooled = network.downstream(name for name, _ in network.each(POOLING))
    for name, node in network.nodes.items():
        shifts = node.attributes.get("frames") or node.attributes.get("value")
        spans_time = shifts or node.operator in ("Switch", EXTRACTION, POOLING)
        if spans_time and name in pooled and any(x in pooled for x in node.inputs):
            raise ConversionError(f"{node} reads an x-vector's statistics beyond frame 0")
    for name, node in network.each(POOLING):
        extraction = network.nodes[node.inputs[0]]
        while extraction.operator == "Offset" and not extraction.attributes["frames"]:
            extraction = network.nodes[extraction.inputs[0]]
        pooling, fields = Fields(node.attributes), Fields(extraction.attributes)
        if extraction.operator != EXTRACTION or fields["output_period"] != pooling["input_period"]:
            raise ConversionError(f"{node} does not directly follow an extraction of its period")
        step = fields["input_period"]
        last = pooling["right_context"] + fields["output_period"] - step
        window = range(-pooling["left_context"], last + 1, step)
        totals = network.add(
            "UtteranceMoments", extraction.inputs, network.widths[node.inputs[0]], window=window,
            **fields.without("input_period", "output_period"),
        )  # fmt: skip
        network.put(name, POOLING, [totals], **pooling.without(*_WINDOW))


def slide_windows(network: Network) -> None:
    for name, node in network.each(EXTRACTION):
        fields = Fields(node.attributes)
        step, period = fields["input_period"], fields["output_period"]
        at_most(period, LONGEST_PERIOD, f"the period of {node}")
        moments = network.add(
            EXTRACTION, node.inputs, network.widths[name],
            **fields.without("input_period", "output_period"),
        )  # fmt: skip
        totals = _window_sum(network, moments, range(0, period, step))
        network.define(name, network.apply("Round", totals, period=period))
    for name, node in network.each(POOLING):
        period, left, right = (Fields(node.attributes)[key] for key in _WINDOW)
        at_most(left + right, MOST_FRAMES, f"the window of {node}")
        totals = _window_sum(network, node.inputs[0], range(-left, right + 1, period))
        totals = network.apply("AtMultiples", totals, period=period)
        network.put(name, POOLING, [totals], **Fields(node.attributes).without(*_WINDOW))


def _window_sum(network: Network, x: str, offsets: range) -> str:
    """Over the frames that exist. Each sum doubles the last one's, so few are needed."""
    run, total, covered = network.apply("ZeroIfMissing", x), "", 0
    for bit in range(len(offsets).bit_length()):
        if bit:
            half = offsets.step << (bit - 1)
            run = network.apply("SumOfExisting", run, network.offset(run, half))
        if len(offsets) >> bit & 1:
            piece = network.offset(run, offsets[covered])
            total = network.apply("SumOfExisting", total, piece) if total else piece
            covered += 1 << bit
    return total
