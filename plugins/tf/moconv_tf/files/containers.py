"""Finds the graph, its signature and its checkpoint in any of TensorFlow's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from moconv import ConversionError, UsageError
from moconv.formats import refuse_non_model
from moconv.graph import SourceFile
from moconv_tf.files.checkpoint import find_prefix
from moconv_tf.files.kinds import Kind, is_text, kind_of, saved_model_in
from moconv_tf.files.schema import SCHEMA

_SMALL = 16_000_000


class Container(NamedTuple):
    file: SourceFile
    graph: Any
    prefix: Path | None = None
    """Of the checkpoint."""
    signature: Any = None
    objects: Any = None
    """Only TF2 has them."""
    restore_op: str = ""
    """The node that loads the checkpoint."""
    main_op: str = ""
    """The node that runs once after that."""


def _parsed(path: Path) -> tuple[SourceFile, Kind, Any]:
    file = SourceFile(saved_model_in(path) or path)
    if not (kind := kind_of(file.path, file.head)):
        refuse_non_model(file.head)
        kind = "MetaGraph" if path.suffix.lower() == ".meta" else "Graph"
    if kind == "Keras":
        raise ConversionError(
            "it is a Keras file, which holds no graph. Export it, and convert the folder:\n"
            f"  keras.models.load_model({path.name!r}, compile=False).export('saved_model')"
        )
    if is_text(file.head):
        proto = SCHEMA.read_text(file, kind)
    elif kind != "Graph" and file.size < _SMALL:  # its weights are elsewhere, so do not seek them
        proto = SCHEMA.parse(file.read(), kind)
    else:
        proto = SCHEMA.read(file, kind)
    return file, kind, proto


def describe(path: Path) -> dict[str, list[str]]:
    _, kind, proto = _parsed(path)
    graphs = proto.meta_graphs if kind == "SavedModel" else [proto] * (kind == "MetaGraph")
    return {
        "container": [kind],
        "tags": [",".join(x.meta_info_def.tags) for x in graphs if x.meta_info_def.tags],
        "signatures": [name for x in graphs for name in sorted(_signatures(x.signature_def))],
    }


def open_container(path: Path, signature: str | None, tags: Sequence[str] | None) -> Container:
    file, kind, proto = _parsed(path)
    if tags is not None and kind != "SavedModel":
        raise UsageError("--saved-model-tags is for a SavedModel, which this is not")
    if kind == "Graph":
        container = Container(file, proto)
    elif kind == "MetaGraph":
        prefix = _likeliest([find_prefix(path) for path in (file.path, file.path.resolve())])
        restore_op = proto.saver_def.restore_op_name
        container = Container(file, proto.graph_def, prefix, restore_op=restore_op)
    else:
        proto = _tagged(proto.meta_graphs, tags)
        container = _of_saved_model(file, proto)
    if not container.graph.node:
        raise ConversionError(
            "it holds no graph", advice="It may be cut short: download or export it again."
        )
    if kind == "SavedModel" or signature is not None:
        chosen = _signature(getattr(proto, "signature_def", ()), signature)
        container = container._replace(signature=chosen)
    if container.objects is not None and container.signature is None:
        raise ConversionError(
            "it has no signature",
            advice="Save it with tf.saved_model.save(model, path, signatures=...).",
        )
    return container


def _likeliest(prefixes: Sequence[Path]) -> Path:
    """A linked model finds its checkpoint beside the link, or else beside the file itself."""
    return next(filter(_has_index, prefixes), prefixes[0])


def _has_index(prefix: Path) -> bool:
    return Path(f"{prefix}.index").exists()


def _of_saved_model(file: SourceFile, meta_graph: Any) -> Container:
    places = file.path.parent, file.path.resolve().parent
    prefix = _likeliest([folder / "variables" / "variables" for folder in places])
    return Container(
        file,
        meta_graph.graph_def,
        prefix if meta_graph.HasField("saver_def") or _has_index(prefix) else None,
        objects=meta_graph.object_graph_def if meta_graph.HasField("object_graph_def") else None,
        restore_op=meta_graph.saver_def.restore_op_name,
        main_op=_main_op(meta_graph),
    )


def _main_op(meta_graph: Any) -> str:
    """Releases have kept its name in three places, of which the newest counts."""
    names = {x.key: x.value.node_list.value[:] for x in meta_graph.collection_def}
    names |= {x.key: [y.value.name for y in x.value.outputs] for x in meta_graph.signature_def}
    places = "__saved_model_init_op", "saved_model_main_op", "legacy_init_op"
    return next((str(name) for place in places for name in names.get(place, ())), "")


def _tagged(graphs: Sequence[Any], tags: Sequence[str] | None) -> Any:
    if tags is None and len(graphs) == 1:
        return graphs[0]
    for graph in graphs:
        if set(graph.meta_info_def.tags) == set(["serve"] if tags is None else tags):
            return graph
    present = [",".join(graph.meta_info_def.tags) for graph in graphs]
    raise UsageError(f"choose a MetaGraph with --saved-model-tags: the model has {present}")


def _signatures(entries: Sequence[Any]) -> dict[str, Any]:
    return {entry.key: entry.value for entry in entries if not entry.key.startswith("__saved")}


def _signature(entries: Sequence[Any], name: str | None) -> Any:
    signatures = _signatures(entries)
    if name is None and len(signatures) <= 1:
        return next(iter(signatures.values()), None)
    if (name or "serving_default") not in signatures:
        problem = f"there is no signature {name!r}" if name else "no signature is the default"
        raise UsageError(f"{problem}. Choose one of {sorted(signatures)} with --signature.")
    return signatures[name or "serving_default"]
