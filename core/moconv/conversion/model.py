"""A converted model, and how it is saved."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from io import BytesIO
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, BinaryIO, NamedTuple

from moconv.conversion.destination import Destination, is_plain_name
from moconv.conversion.garbage import collection_paused
from moconv.conversion.output_files import replace_files
from moconv.conversion.passes import Passes
from moconv.conversion.preprocessing import Edges
from moconv.errors import (
    ConversionError,
    OutputError,
    PluginError,
    UnknownRankError,
    UsageError,
    explaining,
)
from moconv.formats import Frontend, OutputFormat, SaveOptions
from moconv.formats.finding import find_output
from moconv.graph import Graph, dump
from moconv.registry import Registry
from moconv.rewriting.options import Options
from moconv.source import Port, SideFiles


def subject_of(path: Path, temporary_folder: object) -> str:
    """What messages call a model. The file of a live object is named after its class."""
    return str(path) if temporary_folder is None else f"the {path.stem}"


class Origin(NamedTuple):
    """What a model was converted from."""

    path: Path = Path("model")
    frontend: Frontend | None = None
    files: Sequence[Path] = ()
    side_files: SideFiles | None = None
    edges: Edges | None = None
    temporary_folder: object = None
    new_states: Mapping[str, str] = MappingProxyType({})
    """The source's inputs that have become state, each with its output."""

    @property
    def subject(self) -> str:
        return subject_of(self.path, self.temporary_folder)

    @property
    def size(self) -> int:
        """The bytes of all its files."""
        return sum(file.stat().st_size for file in self.files)


class Model:
    """A converted graph. Its weights are still in the source files, until `save` copies them."""

    def __init__(
        self,
        graph: Graph,
        registry: Registry,
        passes: Passes,
        origin: Origin = Origin(),  # noqa: B008
        destination: Destination = Destination(),  # noqa: B008
        options: Options = Options(),  # noqa: B008
        notes: Sequence[str] = (),
    ) -> None:
        self.graph = graph
        self.metadata = graph.metadata
        self.name = destination.name or "model"
        self.notes = notes
        self.options = options
        self.origin = origin
        self.weight_counts: Mapping[str, int] = {}
        """After a save with `compress_weights`: how many are `int4`, `int8` and `unchanged`."""
        self._formats = registry.output_formats
        self._passes = passes
        self._destination = destination

    @property
    def inputs(self) -> list[Port]:
        ports = [Port(value.name, value.type, value.shape) for value in self.graph.inputs]
        return [port for port in ports if port.name not in self.graph.states]

    @property
    def outputs(self) -> list[Port]:
        named = zip(self.graph.output_names, self.graph.outputs, strict=True)
        hidden = {name for state in self.graph.states.values() for name in state.outputs}
        return [Port(name, value.type, value.shape) for name, value in named if name not in hidden]

    def save(
        self,
        path: str | PathLike[str] | None = None,
        *,
        compress_to_fp16: bool | None = None,
        compress_weights: str | None = None,
        group_size: int | None = None,
    ) -> list[Path]:
        """Write to a model file or into a folder, and return the paths of the files.

        An option that is left out is as `convert` was told.
        """
        options = self.options.save.updated(
            compress_to_fp16=compress_to_fp16,
            compress_weights=compress_weights,
            group_size=group_size,
        )
        if path is None:
            path = self._destination.path(self.name, [x.suffixes[0] for x in self._formats])
        format, main = find_output(Path(path), self.name, self._formats)
        paths = [main, *(main.with_suffix(suffix) for suffix in format.suffixes[1:])]
        side_files = self.origin.side_files or (lambda format: nullcontext({}))

        def write(files: Sequence[BinaryIO]) -> None:
            self._write(format, graph, files[: len(paths)], paths, options)
            for file, read in zip(files[len(paths) :], readers.values(), strict=True):
                file.write(read())

        with (
            explaining(f"cannot write {main}", OutputError),
            collection_paused(),
            side_files(format.name) as readers,
        ):
            beside = [_beside(paths, name) for name in readers]
            graph = self._graph_for(format, options)
            optional = [*paths[len(paths) - format.optional :], *beside]
            return replace_files([*paths, *beside], write, self.origin.files, optional, beside)

    def to_openvino(self) -> Any:
        """The model as an `openvino.Model`. No file is written."""
        try:
            import openvino
        except ImportError as error:
            raise UsageError('this needs OpenVINO. Run: pip install ".[verify]"') from error
        format, _ = find_output(Path(), self.name, self._formats)
        xml, weights, options = BytesIO(), BytesIO(), self.options.save
        with explaining(f"cannot convert {self.origin.subject}"), collection_paused():
            self._write(format, self._graph_for(format, options), [xml, weights], [], options)
        return openvino.Core().read_model(xml.getvalue(), weights.getvalue())

    def _graph_for(self, format: OutputFormat, options: SaveOptions) -> Graph:
        _check_ranks(self.graph)
        return self._passes.run(self.graph, format.name, self.options._replace(save=options))

    def _write(
        self,
        format: OutputFormat,
        graph: Graph,
        files: Sequence[BinaryIO],
        paths: Sequence[Path],
        options: SaveOptions,
    ) -> None:
        watcher, size = self._passes.watcher, self.origin.size
        self.weight_counts = {}
        if options.compress_weights:
            from moconv.compression.integers import compress

            if format.decompress is None:
                raise UsageError(f"the plugin that writes {format.name} cannot compress weights")
            graph, self.weight_counts, saved = compress(graph, options, format.decompress)
            size -= saved
        watcher.begin("write", size)
        format.write(
            graph, self.name, *files, paths=paths, options=options, advance=watcher.advance
        )
        watcher.end("write")

    def __str__(self) -> str:
        return dump(self.graph)


def _beside(paths: Sequence[Path], name: str) -> Path:
    if not is_plain_name(name):
        raise PluginError(f"the frontend names a side file {name!r}, which is a path.")
    if (path := paths[0].with_name(name)) in paths:
        raise ConversionError(f"the model has a side file {path}", advice="Use another name.")
    return path


def _check_ranks(graph: Graph) -> None:
    for value in graph.inputs:
        if value.shape is None:
            example = f"{value.name}[1,3,?,?]"
            raise ConversionError(
                f"the input {value.name!r} has no shape, and saving needs its number of axes",
                advice=f"Give it, as in --input {example!r}.",
            )
    for body in graph.with_bodies():
        for node in body.nodes:
            if node.outputs[0].shape is None or node.outputs[-1].shape is None:
                raise ConversionError(f"{node}: {UnknownRankError()}")
