"""The layout for a chunk of frames in each call.

Every signal gains as many rows in a call, the newest that it can, and a reader that lags behind
takes rows of earlier calls from a state. The first call also runs through the left padding.
"""

from collections.abc import Iterator, Sequence
from math import inf, lcm

from moconv import ConversionError
from moconv.graph import types
from moconv.source import Port
from moconv_kaldi.timing.layout import Layout
from moconv_kaldi.timing.signals import Tap
from moconv_kaldi.timing.spans import Timetable


class StreamingLayout(Layout):
    def __init__(self, table: Timetable, features: str) -> None:
        for name, reason in _needs_of_the_end(table):
            raise ConversionError(
                f"this network cannot stream: node {table.signals[name].node.name!r} {reason}",
                advice="Convert it without --streaming and --remove-memory.",
            )
        super().__init__(table)
        signals, spans = table.signals, table.spans
        frames = [name for name, signal in signals.items() if signal.node.operator == "Frames"]
        self.latency = max([0, *(spans[name].end for name in frames)])
        """The rows by which the output lags behind the input."""
        spans.update({name: spans[name]._replace(end=self.latency) for name in frames})
        self.states: dict[Port, str] = {}
        """Each state, and the output that gives its next value."""

        self._features = features
        self._pasts: dict[str, str] = {}
        self._depths: dict[str, int] = {}
        for name, signal in signals.items():
            for tap in signal.taps:
                if tap.source in table.timed:
                    delay = max(table.delay(name, tap), self._depths.get(tap.source, 0))
                    self._depths[tap.source] = delay

        warm_up = max(0, max(end - start for start, end in spans.values()) - self.latency)
        self._done = "state_0"
        self._new = self.add("CountRows", features, factor=table.factor)
        self._extra = self.add("WarmUpRows", self._done, rows=warm_up)
        self._count = self.add("Sum", self._new, self._extra)
        has_loops = any(stage.direction for stage in table.stages)
        self._is_in_step = self.add(
            "IsInStep", features, self._done, factor=table.factor, has_loops=has_loops
        )
        done = self.add(
            "Advance",
            self._done,
            self._new,
            self._is_in_step,
            period=_period(table),
            factor=table.factor,
        )
        self._add_state(Port(self._done, types.i32, (1,)), done)

    def _add_state(self, port: Port, next_value: str) -> None:
        self.states[port] = f"next_{port.name}"
        self.name(self.states[port], next_value, port.name)

    def rows(self, name: str, tap: Tap) -> str:
        if not (delay := self.table.delay(name, tap)):
            return tap.source
        joined = self.add("JoinRows", self.past(tap.source, delay), tap.source)
        return self.add("Trim", joined, front=self._depths[tap.source] - delay, back=delay)

    def past(self, name: str, depth: int) -> str:
        if name not in self._pasts:
            state = self._pasts[name] = f"state_{len(self.states)}"
            shape = self._depths[name], self.table.signals[name].width
            latest = self.add("LastRows", self.add("JoinRows", state, name), count=shape[0])
            self._add_state(Port(state, types.f32, shape), latest)
        return self._pasts[name]

    def source(self, name: str, inputs: Sequence[str]) -> str:
        signal = self.table.signals[name]
        match signal.node.operator:
            case "Clock":
                lead = self.table.spans[name].end - self.latency
                return self._clock(lead * self.table.factor + signal.phase, self._done)
            case "Frames":
                return self.add("Frames", self._features, self._clock(signal.phase))
            case "Exists":
                return self.add("Exists", inputs[0], **signal.node.attributes)
        x = inputs[0]
        if signal.taps[0].source not in self.table.timed:
            x = self.add("RepeatRow", x, self._clock(0))
        x = self.add("DropRows", x, self._extra)
        return self.add("NanUnlessInStep", x, self._is_in_step)

    def _clock(self, first: int, *done: str) -> str:
        """Within the chunk, or with `done` within the utterance."""
        origin = self.add("Origin", self._extra, *done)
        return self.add("Clock", self._count, origin, first=first, extra=0, step=self.table.factor)


def _period(table: Timetable) -> int:
    """After so many rows, every Switch and mask is at the same phase again."""
    period = 1
    for node, *_, taps, _ in table.signals.values():
        if node.operator in ("Switch", "Exists"):
            period = lcm(period, len(node.attributes.get("firsts", taps[1:])))
    return period


def _needs_of_the_end(table: Timetable) -> Iterator[tuple[str, str]]:
    """The signals that depend on where the utterance ends, and why. The plainest come first."""
    for stage in table.stages:
        if stage.direction < 0:
            yield stage.names[0], "is a recurrence that runs backward in time"
        elif table.signals[stage.names[0]].node.operator == "Whole":
            yield stage.names[0], "needs the whole utterance"
    for name, (node, phase, *_) in table.signals.items():
        if node.operator == "Exists":
            lasts, newest = node.attributes["lasts"], table.spans[name].end * table.factor + phase
            if newest > lasts.min(where=lasts > -inf, initial=inf):
                yield (
                    name,
                    "reads later frames only if they exist, so it must know which is the last",
                )
