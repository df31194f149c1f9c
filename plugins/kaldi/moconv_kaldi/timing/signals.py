"""Subsampling. With factor f, a node becomes one signal for each phase of t % f that is needed.

Row i of a signal is frame i * f + phase. So all signals run at the output's rate, a frame that
nothing needs is in none of them, and an Offset is a mere shift of rows.
"""

from collections.abc import Mapping
from math import gcd, inf
from typing import NamedTuple

from moconv import ConversionError
from moconv.source import SourceNode, inverted, reachable
from moconv_kaldi.limits import MOST_NODES, at_most
from moconv_kaldi.network import Network


class Frames(NamedTuple):
    """`first` counts from the first output frame, and `last` from the last one."""

    first: float = -inf
    last: float = inf


class Tap(NamedTuple):
    """Row i reads row i + shift of the source."""

    source: str
    shift: int


class Signal(NamedTuple):
    node: SourceNode
    phase: int
    width: int
    taps: list[Tap]
    wanted: Frames
    """The frames at which the first tap matters."""


def split_phases(network: Network, outputs: list[str], factor: int) -> dict[str, Signal]:
    """The outputs' signals keep their names."""
    signals: dict[str, Signal] = {}
    pending: list[tuple[str, int]] = []

    def tap(name: str, frame: int) -> Tap:
        for _ in network.nodes:
            if (node := network.nodes[name]).operator != "Offset":
                pending.append((name, frame % factor))
                return Tap(f"{name}@{frame % factor}", frame // factor)
            name, frame = node.inputs[0], frame + node.attributes["frames"]
        raise ConversionError(f"node {node.name!r} is defined by itself")

    for name in outputs:
        node = SourceNode(name, "Output", [], [name], {})
        signals[name] = Signal(node, 0, network.widths[name], [tap(name, 0)], Frames())
    while pending:
        name, phase = pending.pop()
        if f"{name}@{phase}" in signals:
            continue
        at_most(len(signals), MOST_NODES, "the number of nodes")
        node = network.nodes[name]
        attributes = dict(node.attributes)
        wanted, inputs = attributes.pop("wanted", Frames()), node.inputs
        if node.operator == "Switch":  # only some of its cases come up at this phase
            clock, *cases = inputs
            step = attributes["step"] = gcd(factor, len(cases))
            inputs = [clock, *cases[phase % step :: step]]
        node, taps = node._replace(attributes=attributes), [tap(x, phase) for x in inputs]
        signals[f"{name}@{phase}"] = Signal(node, phase, network.widths[name], taps, wanted)
    return signals


def find_timed(signals: Mapping[str, Signal]) -> dict[str, None]:
    """The signals that have a row for each frame. Any other is one matrix, the same for all."""
    readers = inverted(
        (name, [tap.source for tap in signal.taps])
        for name, signal in signals.items()
        if signal.node.operator != "Whole"
    )
    roots = [
        name for name, signal in signals.items() if signal.node.operator in ("Frames", "Clock")
    ]
    return reachable(roots, lambda name: readers.get(name, ()))
