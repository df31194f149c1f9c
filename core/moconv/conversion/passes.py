"""Runs the passes that the plugins contribute for one framework."""

from collections.abc import Mapping, Sequence
from typing import Any

from moconv import schedule
from moconv.conversion.watcher import Watcher
from moconv.errors import PluginError, UsageError, suggestion
from moconv.graph import Declaration, Graph
from moconv.registry import Registry
from moconv.rewriting.replacements import Replacement


class Passes:
    def __init__(
        self,
        registry: Registry,
        framework: str,
        skipped: Sequence[str] = (),
        watcher: Watcher | None = None,
    ) -> None:
        self.watcher = watcher or Watcher()
        self._skipped = skipped
        self._ops: dict[str, tuple[str, Declaration]] = {}
        for plugin, op in registry.collect("infer", framework=framework):
            owner, other = self._ops.setdefault(op.name, (plugin, op))
            if other is not op:
                raise PluginError(f"the plugins {owner!r} and {plugin!r} both declare {op.name}")
        self.schedule: list[schedule.Entry[Replacement]] = schedule.resolve(
            registry.collect("replace_pattern", framework=framework)
            + registry.collect("replace_op", framework=framework)
        )
        names = [entry.name for entry in self.schedule if entry.replacement]
        for name in skipped:
            if name not in names:
                raise UsageError(f"there is no pass {name!r} to skip.{suggestion(name, names)}")

    def run(self, graph: Graph, target: str | None, options: Mapping[str, Any]) -> Graph:
        """Run the passes of one output format, or with no target those of the conversion."""
        for name, _, replacement in self.schedule:
            if replacement is None or replacement.target != target or name in self._skipped:
                continue
            if replacement.when is None or replacement.when(options):
                self._check_declared(graph)
                self.watcher.begin(name)
                graph = replacement.apply(graph)
                self.watcher.end(name, graph)
        self._check_declared(graph)
        return graph

    def _check_declared(self, graph: Graph) -> None:
        for body in graph.with_bodies():
            for name, (node, *_) in body.nodes_by_op.items():
                if name not in self._ops or self._ops[name][1] is not node.op:
                    raise PluginError(f"no plugin's `infer` hook declares the op of {node}")
