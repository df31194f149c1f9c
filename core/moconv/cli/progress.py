"""Shows a conversion on standard error: a bar, the time of each step, or the graph."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import TYPE_CHECKING

import click

from moconv.conversion.watcher import Watcher
from moconv.errors import MoconvError, UsageError, suggestion

if TYPE_CHECKING:
    from moconv.graph import Graph

PATIENCE = 0.5
"""Seconds before the bar appears."""
_REFRESH = 0.1
_WIDTH = 30


class Display(Watcher):
    def __init__(self, quiet: bool, verbose: bool, dumped: Sequence[str]) -> None:
        self._has_bar = not (quiet or verbose) and sys.stderr.isatty()
        self._verbose = verbose
        self._dumped = dumped
        self.steps: list[str] = []
        self._total = self._done = self._drawn = 0
        self._began = perf_counter()
        self._due = self._began + PATIENCE

    def begin(self, step: str, total: int = 0) -> None:
        self.steps.append(step)
        self._total, self._done, self._began = total, 0, perf_counter()
        self.advance(0)

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._has_bar and (now := perf_counter()) >= self._due:
            self._due = now + _REFRESH
            share = min(self._done / self._total, 1) if self._total else 0
            bar = (
                f" [{'#' * int(share * _WIDTH):-<{_WIDTH}}] {share:4.0%}" if self._total else " ..."
            )
            self._draw(self.steps[-1] + bar)

    def end(self, step: str, graph: Graph | None = None) -> None:
        if self._verbose:
            nodes = "" if graph is None else f"  {len(graph.nodes)} nodes"
            click.echo(f"{(perf_counter() - self._began) * 1000:9.1f} ms  {step}{nodes}", err=True)
        if graph is not None and step in self._dumped:
            from moconv.graph import dump

            self.clear()
            click.echo(f"# after {step}\n{dump(graph)}")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        click.echo(f"\r{line:<{self._drawn}}\r", nl=False, err=True)
        self._drawn = len(line)


@contextmanager
def display(quiet: bool, verbose: bool, dumped: Sequence[str]) -> Iterator[Display]:
    shown = Display(quiet, verbose, dumped)
    try:
        yield shown
    except MoconvError as error:
        cause: BaseException | None = error
        while isinstance(cause, MoconvError):
            cause = cause.__cause__
        if verbose and cause:
            import traceback

            traceback.print_exception(cause)
        raise
    finally:
        shown.clear()
    for name in dumped:
        if name not in shown.steps:
            raise UsageError(f"no pass {name!r} has run.{suggestion(name, shown.steps)}")
