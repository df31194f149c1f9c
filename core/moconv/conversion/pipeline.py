"""A conversion from end to end: load, cut, extract, and run the passes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from moconv.conversion import preprocessing, states
from moconv.conversion.destination import Destination, name_of
from moconv.conversion.garbage import collection_paused
from moconv.conversion.loading import extractor_table, load
from moconv.conversion.model import Model, Origin, subject_of
from moconv.conversion.passes import Passes
from moconv.conversion.watcher import Watcher
from moconv.errors import UsageError, blaming, explaining
from moconv.formats import Frontend, SaveOptions
from moconv.formats.finding import find_frontend
from moconv.graph import Graph
from moconv.registry import Registry
from moconv.rewriting.options import Options
from moconv.source.cutting import cut
from moconv.source.extraction import extract
from moconv.source.selection import Ends


class Job(NamedTuple):
    """The options, parsed."""

    model: object
    framework: str | None
    options: Options
    ends: Ends
    preprocessing: preprocessing.Request
    destination: Destination
    skipped_passes: Sequence[str]
    new_states: Mapping[str, str]
    removes_states: bool


def run(job: Job, registry: Registry, watcher: Watcher) -> Model:
    path, folder = _as_file(job, registry)
    with explaining(f"cannot convert {subject_of(path, folder)}"), collection_paused():
        watcher.begin("load")
        frontend = find_frontend(path, registry, job.framework)
        passes = Passes(registry, frontend.name, job.skipped_passes, watcher)
        table = extractor_table(registry, frontend.name)
        options = job.options._replace(frontend=_options_for(frontend, job))
        loaded = load(frontend, path, options.frontend, registry)
        part = cut(loaded, job.ends, table)
        watcher.end("load")

        watcher.begin("extract", len(part.plan.steps))
        source, names = part.model, part.plan.outputs
        edges = preprocessing.Edges(job.preprocessing, part)
        source.check_inputs(edges.ports)
        inputs, values = edges.enter()
        results = extract(part.plan, values | part.frozen, table, advance=watcher.advance)
        outputs = edges.leave(results)
        graph = Graph(inputs, outputs, names, part.states, source.metadata, edges.layouts)
        new_states = {
            source.tensor_name(x): source.tensor_name(y) for x, y in job.new_states.items()
        }
        graph = states.made_stateful(graph, new_states)
        watcher.end("extract", graph)
        with blaming(registry.plugin_of(frontend)):
            graph.check_states()
            graph = states.without_states(graph) if job.removes_states else graph
            graph = passes.run(graph, None, options._replace(save=SaveOptions()))
    files = [file.path for file in source.files]
    origin = Origin(path, frontend, files, source.side_files, edges, folder, new_states)
    name = job.destination.name or source.name or name_of(path)
    destination = job.destination._replace(name=name)
    if source.side_files and not destination.folder:  # they might replace the user's own files
        destination = destination._replace(folder=Path(f"{name_of(path)}-converted"))
    return Model(graph, registry, passes, origin, destination, options, part.notes)


def _options_for(frontend: Frontend, job: Job) -> Mapping[str, Any]:
    """One that builds state only on request declares `remove_memory`, to hear of that too."""
    is_declared = any(option.name == "remove_memory" for option in frontend.options)
    shared = {"remove_memory": True} if job.removes_states and is_declared else {}
    return {**job.options.frontend, **shared}


def _as_file(job: Job, registry: Registry) -> tuple[Path, object]:
    """For a live object, also the temporary folder that its file lasts as long as."""
    if isinstance(job.model, str | PathLike):
        return Path(job.model), None
    import tempfile

    folder, kind = tempfile.TemporaryDirectory(prefix="moconv-"), type(job.model).__name__
    for frontend in registry.frontends:
        with explaining(f"cannot export the {kind}"):
            arguments = job.model, Path(folder.name), job.ends.inputs
            if path := frontend.export and frontend.export(*arguments, **job.options.frontend):
                return path, folder
    raise UsageError(f"no installed plugin takes a live {kind}. Save it, and name the file.")
