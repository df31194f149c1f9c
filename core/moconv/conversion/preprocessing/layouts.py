"""Names for a tensor's axes, such as NCHW. `?` is an axis without one, and `...` any number."""

import re
from typing import NamedTuple, TypeAlias

from moconv.errors import UsageError
from moconv.graph import Ints

Layout: TypeAlias = tuple[str, ...]


def parse_layout(text: str) -> Layout:
    """From `nhwc`, or `[n,h,w,c]`, in which names may be longer."""
    text = text.strip().upper()
    if text.startswith("[") and text.endswith("]"):
        names = [name.strip() for name in text[1:-1].split(",")]
    else:
        names = re.findall(r"\.\.\.|.", text)
    named = [name for name in names if name != "?"]
    is_valid = all(re.fullmatch(r"[A-Z][A-Z0-9_]*|\.\.\.", name) for name in named)
    if not names or not is_valid or len(set(named)) != len(named):
        raise UsageError(f"{text.lower()!r} is not a layout. Write one as nhwc, ?c?? or [n,c,...].")
    return tuple(names)


def _for_rank(layout: Layout, rank: int, tensor: str) -> Layout:
    if "..." in layout and len(layout) <= rank + 1:
        at = layout.index("...")
        return (*layout[:at], *"?" * (rank + 1 - len(layout)), *layout[at + 1 :])
    if len(layout) != rank or "..." in layout:
        raise UsageError(f"the layout {spelled(layout)} does not fit the {rank} axes of {tensor!r}")
    return layout


def spelled(layout: Layout) -> str:
    return f"[{','.join(layout)}]"


class Relayout(NamedTuple):
    """The layout that the model has, and the one that the user wants."""

    source: Layout
    target: Layout

    def for_rank(self, rank: int, tensor: str) -> "Relayout":
        source, target = (_for_rank(layout, rank, tensor) for layout in self)
        if sorted(source) != sorted(target):
            raise UsageError(
                f"the layouts {spelled(source)} and {spelled(target)} of {tensor!r} name other axes"
            )
        return Relayout(source, target)

    def order(self) -> Ints:
        """The source's axis for each of the target's. Those without names keep their order."""
        unnamed = (axis for axis, name in enumerate(self.source) if name == "?")
        return tuple(next(unnamed) if x == "?" else self.source.index(x) for x in self.target)

    def reversed(self) -> "Relayout":
        return Relayout(self.target, self.source)
