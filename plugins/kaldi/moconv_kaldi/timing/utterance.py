"""The layout for a whole utterance in one call."""

from collections.abc import Sequence

from moconv_kaldi.timing.layout import Layout
from moconv_kaldi.timing.signals import Tap
from moconv_kaldi.timing.spans import Span, Timetable

LEAST_X_VECTOR_FRAMES = 100


class UtteranceLayout(Layout):
    def __init__(self, table: Timetable, features: str, is_x_vector: bool) -> None:
        super().__init__(table)
        self._is_x_vector = is_x_vector
        if is_x_vector:
            features = self.add("PadToLength", features, frames=LEAST_X_VECTOR_FRAMES)
        self._features = features
        self._count = self.add("CountRows", features, factor=table.factor)

    def rows(self, name: str, tap: Tap) -> str:
        had, wanted = self.table.spans[tap.source], self.table.spans[name].shifted(tap.shift)
        if had == wanted:
            return tap.source
        return self.add(
            "Trim", tap.source, front=wanted.start - had.start, back=had.end - wanted.end
        )

    def past(self, name: str, depth: int) -> str:
        return self.add("Const", fill=0.0, shape=(depth, self.table.signals[name].width))

    def source(self, name: str, inputs: Sequence[str]) -> str:
        signal, factor = self.table.signals[name], self.table.factor
        match signal.node.operator:
            case "Clock":
                return self._clock(name)
            case "Frames":
                x = inputs[0] if inputs else self._features
                is_plain = factor == 1 and self.table.spans[name] == Span(0, 0)
                return x if is_plain else self.add("Frames", x, self._clock(name))
            case "Exists":
                last = self.add("LastFrame", self._count, factor=factor)
                return self.add("Exists", inputs[0], last, **signal.node.attributes)
        is_one_row = signal.node.operator == "Output" and self._is_x_vector
        if is_one_row or signal.taps[0].source in self.table.timed:
            return inputs[0]
        return self.add("RepeatRow", inputs[0], self._clock(name))

    def _clock(self, name: str) -> str:
        (start, end), factor = self.table.spans[name], self.table.factor
        first = start * factor + self.table.signals[name].phase
        return self.add("Clock", self._count, first=first, extra=end - start, step=factor)
