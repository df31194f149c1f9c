"""A converted model, and how it is saved."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, BinaryIO, NamedTuple

from moconv.conversion.destination import Saving
from moconv.conversion.garbage import collection_paused
from moconv.conversion.output_files import replace_files
from moconv.conversion.passes import Passes
from moconv.conversion.preprocessing import Edges
from moconv.errors import ConversionError, OutputError, UnknownRankError, UsageError, explaining
from moconv.formats import Frontend, OutputFormat
from moconv.formats.finding import find_output
from moconv.graph import Graph, dump
from moconv.registry import Registry
from moconv.source import Port


class Origin(NamedTuple):
    """What a model was converted from."""

    path: Path = Path("model")
    frontend: Frontend | None = None
    options: Mapping[str, Any] = MappingProxyType({})
    files: Sequence[Path] = ()
    edges: Edges | None = None
    temporary_folder: object = None


class Model:
    """Its weights are still in the source files, until `save` copies them."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        passes: Passes,
        origin: Origin = Origin(),  # noqa: B008
        saving: Saving = Saving(),  # noqa: B008
        notes: Sequence[str] = (),
    ) -> None:
        self.graph = graph
        self.metadata = graph.metadata
        self.name = saving.name or origin.path.stem or origin.path.absolute().stem
        self.notes = notes
        self.origin = origin
        self._formats: list[OutputFormat] = registry.each("output_formats")
        self._passes = passes
        self._saving = saving

    @property
    def inputs(self) -> list[Port]:
        ports = [Port(value.name, value.type, value.shape) for value in self.graph.inputs]
        return [port for port in ports if port.name not in self.graph.states]

    @property
    def outputs(self) -> list[Port]:
        named = zip(self.graph.output_names, self.graph.outputs, strict=True)
        states = set(self.graph.states.values())
        return [Port(name, value.type, value.shape) for name, value in named if name not in states]

    def save(
        self, path: str | PathLike[str] | None = None, *, compress_to_fp16: bool | None = None
    ) -> list[Path]:
        """Write to a model file or into a folder, and return the paths of the files."""
        if path is None:
            path = self._saving.path(self.name, [format.suffixes[0] for format in self._formats])
        format, main = find_output(Path(path), self.name, self._formats)
        paths = [main, *(main.with_suffix(suffix) for suffix in format.suffixes[1:])]
        with explaining(f"cannot write {main}", OutputError), collection_paused():
            graph, options = self._for(format, compress_to_fp16)
            return replace_files(
                paths,
                lambda files: self._write(format, graph, files, paths, options),
                protected=self.origin.files,
                optional=paths[len(paths) - format.optional :],
            )

    def to_openvino(self) -> Any:
        """The model as an `openvino.Model`. No file is written."""
        try:
            import openvino
        except ImportError as error:
            raise UsageError('this needs OpenVINO. Run: pip install ".[verify]"') from error
        format, _ = find_output(Path(), self.name, self._formats)
        xml, weights = BytesIO(), BytesIO()
        with explaining(f"cannot convert {self.origin.path}"), collection_paused():
            graph, options = self._for(format, None)
            self._write(format, graph, [xml, weights], [], options)
        return openvino.Core().read_model(xml.getvalue(), weights.getvalue())

    def _for(self, format: OutputFormat, compress: bool | None) -> tuple[Graph, dict[str, Any]]:
        options = {
            "compress_to_fp16": self._saving.compress_to_fp16 if compress is None else compress
        }
        graph = self._passes.run(self.graph, format.name, {**self.origin.options, **options})
        _check_ranks(graph)
        return graph, options

    def _write(
        self,
        format: OutputFormat,
        graph: Graph,
        files: Sequence[BinaryIO],
        paths: Sequence[Path],
        options: dict[str, Any],
    ) -> None:
        watcher = self._passes.watcher
        watcher.begin("write", sum(file.stat().st_size for file in self.origin.files))
        format.write(graph, self.name, *files, paths=paths, advance=watcher.advance, **options)
        watcher.end("write")

    def __str__(self) -> str:
        return dump(self.graph)


def _check_ranks(graph: Graph) -> None:
    for value in graph.inputs:
        if value.shape is None:
            example = f"{value.name}[1,3,?,?]"
            raise ConversionError(
                f"the input {value.name!r} has no shape, and saving needs its number of axes. "
                f"Give it, as in --input {example!r}."
            )
    for body in graph.with_bodies():
        for node in body.nodes:
            if node.outputs[0].shape is None or node.outputs[-1].shape is None:
                raise ConversionError(f"{node}: {UnknownRankError()}")
