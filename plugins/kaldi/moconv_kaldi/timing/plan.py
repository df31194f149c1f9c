"""From a network and its chosen ends to source records."""

from typing import NamedTuple

from moconv import ConversionError, UsageError
from moconv.graph import Range, State, types
from moconv.source import Port, SourceGraph
from moconv_kaldi.network import Network
from moconv_kaldi.timing import statistics
from moconv_kaldi.timing.descriptors import mask_optional_reads, simplify_time
from moconv_kaldi.timing.existence import ALWAYS, Context, Existence, find_existence
from moconv_kaldi.timing.products import hoist_products
from moconv_kaldi.timing.signals import split_phases
from moconv_kaldi.timing.spans import Timetable
from moconv_kaldi.timing.streaming import StreamingLayout
from moconv_kaldi.timing.utterance import LEAST_X_VECTOR_FRAMES, UtteranceLayout
from moconv_kaldi.timing.x_index import resolve_x_index


class Plan(NamedTuple):
    graph: SourceGraph
    states: dict[str, State]
    """The inputs that carry on from the last call, and the outputs that give them."""
    metadata: dict[str, int | str]


def plan(network: Network, features: str, outputs: list[str], factor: int, streaming: bool) -> Plan:
    """This uses the network up."""
    ports = [Port(features, types.f32, (Range(name="frames"), network.widths[features]))]
    if "ivector" in network.nodes:
        ports.append(Port("ivector", types.f32, (1, network.widths["ivector"])))
    is_x_vector = statistics.is_x_vector(network, features, outputs)
    if factor > 1 and (is_x_vector or network.generation == 1):
        kind = "an x-vector" if is_x_vector else "an nnet1"
        raise UsageError(f"--frame-subsampling-factor does not apply to {kind} network")

    network.nodes[features] = network.nodes[features]._replace(operator="Frames")
    resolve_x_index(network, outputs)
    (statistics.pool_utterances if is_x_vector else statistics.slide_windows)(network)
    network.keep_needed_by(outputs)
    simplify_time(network, features)
    found = find_existence(network)
    padding = (
        Context(0, 0) if is_x_vector else _together(found, outputs, factor).context(network.modulus)
    )
    mask_optional_reads(network, found, padding)
    hoist_products(network)
    table = Timetable(split_phases(network, outputs, factor), factor)

    metadata: dict[str, int | str] = {
        "left_context": int(padding.left),
        "right_context": int(padding.right),
        "frame_subsampling_factor": factor,
    }
    if is_x_vector:
        metadata = {"x_vector_least_frames": LEAST_X_VECTOR_FRAMES}
    if not streaming:
        whole = UtteranceLayout(table, features, is_x_vector)
        whole.write()
        return Plan(SourceGraph(whole.records, ports, outputs, {}), {}, metadata)
    chunked = StreamingLayout(table, features)
    chunked.write()
    metadata |= {"flush_frames": chunked.latency * factor, "drop_rows": chunked.latency}
    ports, outputs = [*ports, *chunked.states], [*outputs, *chunked.states.values()]
    states = {port.name: State(output) for port, output in chunked.states.items()}
    return Plan(SourceGraph(chunked.records, ports, outputs, {}), states, metadata)


def _together(found: dict[str, Existence], outputs: list[str], factor: int) -> Existence:
    together = ALWAYS
    for name in outputs:
        together &= found[name]
        if not all(together.at(row * factor) for row in range(len(together.phases))):
            raise ConversionError(
                f"node {name!r} does not exist at every output frame",
                advice="Look for a recurrence without IfDefined, or for pooled statistics that "
                "are read without Round.",
            )
    return together
