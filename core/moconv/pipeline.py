"""A conversion from end to end: load, cut, extract, run the passes, and save."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from moconv import schedule
from moconv.errors import ConversionError, PluginError, UsageError, printable, suggestion
from moconv.formats import Frontend, find_frontend, find_output
from moconv.graph import Declaration, Graph, dump
from moconv.output_files import replacing
from moconv.registry import Registry
from moconv.rewriting import Replacement
from moconv.source import Port
from moconv.source.cutting import choose_ends, extract_between
from moconv.source.extractors import ExtractorTable
from moconv.source.selection import InputChoice, parse_inputs, parse_outputs


class Passes:
    """The ops and the schedule that the plugins contribute for one framework."""

    def __init__(self, registry: Registry, framework: str) -> None:
        self._ops: dict[str, tuple[str, Declaration]] = {}
        for plugin, op in registry.collect("infer", framework=framework):
            owner, other = self._ops.setdefault(op.name, (plugin, op))
            if other is not op:
                raise PluginError(f"the plugins {owner!r} and {plugin!r} both declare {op.name}")
        self.schedule: list[schedule.Entry[Replacement]] = schedule.resolve(
            registry.collect("replace_pattern", framework=framework)
            + registry.collect("replace_op", framework=framework)
        )

    def run(self, graph: Graph, target: str | None, options: Mapping[str, Any]) -> Graph:
        """Run the passes of one output format, or with no target those of the conversion."""
        for _, _, replacement in self.schedule:
            if replacement is None or replacement.target != target:
                continue
            if replacement.when is None or replacement.when(options):
                self._check_declared(graph)
                graph = replacement.apply(graph)
        self._check_declared(graph)
        return graph

    def _check_declared(self, graph: Graph) -> None:
        for body in graph.with_bodies():
            for name, (node, *_) in body.nodes_by_op.items():
                if name not in self._ops or self._ops[name][1] is not node.op:
                    raise PluginError(f"no plugin's `infer` hook declares the op of {node}")


class Model:
    """A converted model. Its weights are still in the source files, until `save` copies them."""

    def __init__(
        self,
        graph: Graph,
        path: Path,
        sources: Sequence[Path],
        registry: Registry,
        passes: Passes,
        notes: Sequence[str] = (),
    ) -> None:
        self.graph = graph
        self.metadata = graph.metadata
        self.notes = notes
        self._path = path
        self._sources = sources
        self._registry = registry
        self._passes = passes

    @property
    def inputs(self) -> list[Port]:
        ports = [Port(value.name, value.type, value.shape) for value in self.graph.inputs]
        return [port for port in ports if port.name not in self.graph.states]

    @property
    def outputs(self) -> list[Port]:
        named = zip(self.graph.output_names, self.graph.outputs, strict=True)
        states = set(self.graph.states.values())
        return [Port(name, value.type, value.shape) for name, value in named if name not in states]

    def save(self, path: str | PathLike[str], *, compress_to_fp16: bool = False) -> list[Path]:
        """Write to a .xml file or into a folder, and return the paths of the files."""
        formats = [format for _, format in self._registry.collect("output_formats")]
        format, main = find_output(Path(path), self._path.stem, formats)
        paths = [main, *(main.with_suffix(suffix) for suffix in format.suffixes[1:])]
        options = {"compress_to_fp16": compress_to_fp16}
        with _explaining(f"cannot write {main}"):
            graph = self._passes.run(self.graph, format.name, options)
            with replacing(paths, protected=self._sources) as files:
                format.write(graph, self._path.stem, *files, **options)
        return paths

    def __str__(self) -> str:
        return dump(self.graph)


def convert(
    model: str | PathLike[str],
    *,
    input: InputChoice | None = None,
    output: str | Sequence[str] | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Model:
    """Convert a model file. Further keywords are the options of its frontend.

    `input` and `output` take the text of `--input` and `--output`, or a list of names; `input`
    also takes a mapping from names to shapes.
    """
    path, inputs, outputs = Path(model), parse_inputs(input), parse_outputs(output)
    registry = registry or Registry()
    with _explaining(f"cannot convert {path}"):
        frontend = find_frontend(path, [frontend for _, frontend in registry.collect("frontends")])
        _check_options(frontend, options)
        passes = Passes(registry, frontend.name)
        table = ExtractorTable(registry.collect("extract", framework=frontend.name))
        source, chosen, ends = choose_ends(frontend.load(path, **options), inputs, outputs)
        graph = passes.run(extract_between(source, chosen, ends, table), None, options)
    return Model(graph, path, [file.path for file in source.files], registry, passes, source.notes)


def _check_options(frontend: Frontend, options: Mapping[str, Any]) -> None:
    accepted = [option.name for option in frontend.options]
    for name in options:
        if name not in accepted:
            raise UsageError(
                f"the {frontend.name} frontend has no option {name!r}.{suggestion(name, accepted)}"
            )


@contextmanager
def _explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except ConversionError as error:
        raise ConversionError(f"{printable(failure)}: {error}") from error
    except OSError as error:
        file = (
            f" ({error.filename})" if error.filename and str(error.filename) not in failure else ""
        )
        raise ConversionError(printable(f"{failure}: {error.strerror or error}{file}")) from error
