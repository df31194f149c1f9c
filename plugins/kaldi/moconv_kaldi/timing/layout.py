"""Writes a timetable as source records. Its two subclasses differ in where the rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from moconv.source import Port, SourceGraph, SourceNode, inverted
from moconv_kaldi.timing.signals import Tap
from moconv_kaldi.timing.spans import Stage, Timetable


class Layout(ABC):
    def __init__(self, table: Timetable) -> None:
        self.table = table
        self.records: list[SourceNode] = []
        self._added: dict[object, str] = {}
        self._readers = inverted(
            (name, [tap.source for tap in signal.taps]) for name, signal in table.signals.items()
        )

    @abstractmethod
    def rows(self, name: str, tap: Tap) -> str:
        """The rows of a source that line up with those of the signal that taps it."""

    @abstractmethod
    def past(self, name: str, depth: int) -> str:
        """At least this many rows from before a signal's first."""

    @abstractmethod
    def source(self, name: str, inputs: Sequence[str]) -> str:
        """The tensor of a Frames, Clock, Exists, Whole or Output signal."""

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        key = (operator, inputs, *(id(x) if hasattr(x, "flat") else x for x in attributes.values()))
        if key not in self._added:
            name = self._added[key] = f"{operator}/{len(self._added)}/"
            self.records.append(SourceNode(name[:-1], operator, inputs, [name], attributes))
        return self._added[key]

    def write(self) -> None:
        for stage in self.table.stages:
            if stage.direction:
                self._recurrence(stage)
                continue
            (name,) = stage.names
            signal = self.table.signals[name]
            inputs = [self._input(name, tap) for tap in signal.taps]
            if signal.node.operator == "Input":
                self.name(name, signal.node.name, signal.node.name)
            elif signal.node.operator in ("Frames", "Clock", "Exists", "Whole", "Output"):
                self.name(name, self.source(name, inputs), signal.node.name)
            else:
                self.records.append(self._record(name, inputs))

    def name(self, name: str, tensor: str, owner: str) -> None:
        self.records.append(SourceNode(owner, "Identity", [tensor], [name], {}))

    def _input(self, name: str, tap: Tap) -> str:
        return self.rows(name, tap) if tap.source in self.table.timed else tap.source

    def _record(self, name: str, inputs: Sequence[str]) -> SourceNode:
        node, *_, taps, _ = self.table.signals[name]
        if node.operator == "Append" and name in self.table.timed:
            timed = tuple(tap.source in self.table.timed for tap in taps)
            node = node._replace(attributes={"timed": timed})
        return node._replace(inputs=inputs, outputs=[name])

    def _recurrence(self, stage: Stage) -> None:
        """A body that takes each delayed read, and then the rows that come from outside."""
        table, members = self.table, set(stage.names)
        delayed: dict[str, tuple[str, int]] = {}
        outer: dict[str, None] = {}

        def input(name: str, tap: Tap) -> str:
            if tap.source not in members:
                tensor = self._input(name, tap)
                outer.update({tensor: None} if tap.source in table.timed else {})
                return tensor
            if delay := abs(table.delay(name, tap)):
                delayed[f"{tap.source}-{delay}"] = tap.source, delay
                return f"{tap.source}-{delay}"
            return tap.source

        steps = [
            self._record(name, [input(name, tap) for tap in table.signals[name].taps])
            for name in stage.names
        ]
        depths = dict(sorted(delayed.values()))
        places = {name: at for at, name in enumerate(depths)}
        results = [
            *depths,
            *(
                n
                for n in stage.names
                if n not in depths and not members.issuperset(self._readers[n])
            ),
        ]
        attributes = {
            "body": SourceGraph(steps, [Port(name) for name in (*delayed, *outer)], results, {}),
            "delays": tuple((places[name], delay) for name, delay in delayed.values()),
            "backward": stage.direction < 0,
        }
        inputs = [*(self.past(name, depth) for name, depth in depths.items()), *outer]
        self.records.append(SourceNode(steps[0].name, "Recurrence", inputs, results, attributes))
