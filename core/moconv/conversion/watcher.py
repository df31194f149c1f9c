"""How a caller follows a conversion, which itself prints nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moconv.graph import Graph


class Watcher:
    """Override what you need. The steps are `load`, `extract`, each pass, and `write`."""

    def begin(self, step: str, total: int = 0) -> None:
        """`total` is the amount of work, where that is known."""

    def advance(self, amount: int) -> None:
        """This much more of the step is done."""

    def end(self, step: str, graph: Graph | None = None) -> None:
        """`graph` is what the step has made."""
