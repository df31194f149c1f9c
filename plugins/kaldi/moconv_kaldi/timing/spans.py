"""Which rows of each signal are computed, found by walking back from the outputs."""

from collections import deque
from collections.abc import Container, Mapping, Sequence
from math import ceil, floor, inf
from typing import NamedTuple

from moconv import ConversionError
from moconv_kaldi.limits import MOST_FRAMES, at_most
from moconv_kaldi.ordering import groups_in_order, is_cyclic
from moconv_kaldi.timing.signals import Signal, Tap, find_timed


class Span(NamedTuple):
    """`start` counts from the output's first row, and `end` from its last. Never start > end."""

    start: int
    end: int

    def shifted(self, rows: int) -> "Span":
        return Span(self.start + rows, self.end + rows)


class Stage(NamedTuple):
    """One signal, or those of one recurrence, which runs forward (1) or backward (-1)."""

    names: Sequence[str]
    direction: int = 0


class Timetable:
    def __init__(self, signals: Mapping[str, Signal], factor: int) -> None:
        self.signals = signals
        self.factor = factor
        self.timed = find_timed(signals)
        self.spans: dict[str, Span] = {}
        self.stages: list[Stage] = []
        """In an order in which they can run."""
        for name, signal in signals.items():
            if signal.node.operator == "Output":
                self.spans[name] = Span(0, 0)
            elif signal.node.operator == "Whole":
                start, end = (int(x) if abs(x) < inf else 0 for x in signal.wanted)
                self.spans[name] = Span(start, max(start, end))
        reads = {name: [tap.source for tap in signal.taps] for name, signal in signals.items()}
        for group in reversed(groups_in_order(reads)):
            self.stages.append(self._settle(group) if is_cyclic(group, reads) else Stage(group))
            members = set(group)
            for name in group:
                self._ask_sources(name, members)
        self.stages.reverse()

    def delay(self, name: str, tap: Tap) -> int:
        """By how many rows the source's end is ahead of what this signal reads."""
        return self.spans[tap.source].end - (self.spans[name].end + tap.shift)

    def _wanted_rows(self, name: str, at: int) -> tuple[float, float]:
        """The rows of a signal at which one of its taps matters."""
        signal = self.signals[name]
        if at or signal.node.operator != "Masked":
            return -inf, inf
        first, last = ((frame - signal.phase) / self.factor for frame in signal.wanted)
        return ceil(first) if first > -inf else first, floor(last) if last < inf else last

    def _ask_sources(self, name: str, members: Container[str]) -> None:
        for at, (source, shift) in enumerate(self.signals[name].taps):
            if source in self.timed and source not in members:
                (start, end), (first, last) = self.spans[name], self._wanted_rows(name, at)
                start = int(max(start, first))
                asked = Span(start, int(max(start, min(end, last)))).shifted(shift)
                had = self.spans.get(source, asked)
                self.spans[source] = Span(min(had.start, asked.start), max(had.end, asked.end))
                at_most(max(-asked.start, asked.end) * self.factor, MOST_FRAMES, "the context")

    def _settle(self, group: Sequence[str]) -> Stage:
        """All get as many rows, placed so that none reads a row that is yet to come.

        The reasoning is for a forward recurrence; a backward one is its mirror image.
        """
        members, node = set(group), self.signals[group[0]].node
        inner = {
            name: [(at, tap) for at, tap in enumerate(self.signals[name].taps) if tap[0] in members]
            for name in group
        }
        sign = _direction({name: taps[0][1] for name, taps in inner.items()})
        asked = {name: self.spans[name][::sign] for name in group if name in self.spans}
        ends = {name: sign * end for name, (_, end) in asked.items()}
        depths = {name: -sign * start for name, (start, _) in asked.items()}
        forward: dict[str, list[Tap]] = {name: [] for name in group}
        required: dict[str, list[Tap]] = {name: [] for name in group}
        for name, taps in inner.items():
            for at, (source, shift) in taps:
                forward[name].append(Tap(source, sign * shift))
                beginning = self._wanted_rows(name, at)[::sign][0]
                if abs(beginning) < inf:  # an optional read goes back to where its source begins
                    depth = -sign * int(beginning + shift)
                    depths[source] = max(depths.get(source, depth), depth)
                else:
                    required[name].append(Tap(source, -sign * shift))
        if not asked or not _reach_furthest(depths, required):
            raise ConversionError(f"the recurrence through node {node.name!r} has no beginning")
        if not _reach_furthest(ends, forward):
            raise ConversionError(
                f"the recurrence through node {node.name!r} runs both ways in time"
            )
        extent = max(0, *(ends[name] + depth for name, depth in depths.items()))
        for name, end in ends.items():
            self.spans[name] = Span(*(sign * (end - extent), sign * end)[::sign])
        return Stage(group, sign)


def _direction(followed: Mapping[str, Tap]) -> int:
    """That of any one cycle."""
    name, shift, seen = next(iter(followed)), 0, {}
    while name not in seen:
        seen[name] = shift
        name, shift = followed[name].source, shift + followed[name].shift
    return -1 if shift > seen[name] else 1


def _reach_furthest(rows: dict[str, int], taps: Mapping[str, Sequence[Tap]]) -> bool:
    """Raise each source to the furthest row that is read of it. False if that never ends."""
    limit = max(rows.values()) + sum(max(tap.shift, 0) for some in taps.values() for tap in some)
    pending = deque(rows)
    while pending:
        name = pending.popleft()
        for source, shift in taps[name]:
            if rows[name] + shift > rows.get(source, -inf):
                rows[source] = rows[name] + shift
                pending.append(source)
                if rows[source] > limit:
                    return False
    return True
