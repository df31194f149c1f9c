"""Checks and runs the passes that the plugins contribute for one framework."""

from collections.abc import Sequence

from moconv import schedule
from moconv.conversion.watcher import Watcher
from moconv.errors import ContractError, PluginError, UsageError, blaming, suggestion
from moconv.formats.tables import known_formats
from moconv.graph import Declaration, Graph
from moconv.registry import Registry
from moconv.rewriting.options import Options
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
        self._ops = _declared_ops(registry, framework)
        self.schedule = schedule.resolve(_declared_passes(registry, framework))
        names = [entry.name for entry in self.schedule if entry.replacement]
        for name in skipped:
            if name not in names:
                raise UsageError(f"there is no pass {name!r} to skip.{suggestion(name, names)}")

    def run(self, graph: Graph, target: str | None, options: Options) -> Graph:
        """Run the passes of one output format, or with no target those of the conversion."""
        self._check_declared(graph)
        for name, plugin, replacement in self.schedule:
            if replacement is None or replacement.target != target or name in self._skipped:
                continue
            if replacement.when is None or replacement.when(options):
                self.watcher.begin(name)
                with blaming(plugin):
                    before, graph = graph, replacement.apply(graph, options)
                    if graph is not before:
                        self._check_declared(graph)
                self.watcher.end(name, graph)
        return graph

    def _check_declared(self, graph: Graph) -> None:
        for body in graph.with_bodies():
            for name, nodes in body.nodes_by_op.items():
                if self._ops.get(name) is not nodes[0].op:
                    raise ContractError(f"no plugin's `infer` hook declares the op of {nodes[0]}")


def _declared_ops(registry: Registry, framework: str) -> dict[str, Declaration]:
    ops: dict[str, Declaration] = {}
    owners: dict[str, str] = {}
    for plugin, op in registry.collect("infer", Declaration, framework):
        owner = owners.setdefault(op.name, plugin)
        if ops.setdefault(op.name, op) is not op:
            raise PluginError(f"the plugins {owner!r} and {plugin!r} both declare {op.name}")
        with blaming(plugin):
            op.check()
    return ops


def _declared_passes(registry: Registry, framework: str) -> list[tuple[str, Replacement]]:
    passes = [
        *registry.collect("replace_pattern", Replacement, framework),
        *registry.collect("replace_op", Replacement, framework),
    ]
    formats = [format.name for format in registry.output_formats]
    for plugin, replacement in passes:
        with blaming(plugin):
            replacement.check()
            _check_target(replacement, formats)
    return passes


def _check_target(replacement: Replacement, installed: Sequence[str]) -> None:
    """A format of our own may be missing, and so may one that is marked `IfPresent`."""
    target = replacement.target
    if target is None or target in installed or isinstance(target, schedule.IfPresent):
        return
    names = sorted({*installed, *(name for name, x in known_formats().items() if x.get("output"))})
    if target not in names:
        raise ContractError(
            f"the pass {replacement.name!r} has the unknown target {target!r}. "
            f"The output formats are {', '.join(map(repr, names))}."
        )
