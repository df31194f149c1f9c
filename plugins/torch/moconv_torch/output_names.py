"""Names a program's outputs after the keys and fields of what it returns."""

import json
from collections.abc import Iterator, Sequence
from typing import Any


def leaf_names(graph_module: Any) -> list[str]:
    """One for each returned leaf, such as `boxes.0`. It is empty where nothing above has a name."""
    _, tree = json.loads(graph_module["module_call_graph"][0]["signature"]["out_spec"])
    fields = graph_module.get("treespec_namedtuple_fields", {})
    return [
        ".".join(map(str, path)) if any(isinstance(key, str) for key in path) else ""
        for path in _paths(tree, fields, ())
    ]


def distinct_names(labels: Sequence[str], reserved: set[str]) -> list[str]:
    """An output without a label, or with one that is taken, is named after its place."""
    taken, names = {"", *reserved}, []
    for at, name in enumerate(labels):
        name = f"output_{at}" if name in taken else name
        while name in taken:
            name += "_"
        taken.add(name)
        names.append(name)
    return names


def _paths(tree: Any, fields: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    if tree["type"] is None:
        yield path
    keys = _keys(tree, fields)
    for at, child in enumerate(tree["children_spec"]):
        yield from _paths(child, fields, (*path, keys[at] if keys else at))


def _keys(tree: Any, fields: Any) -> list[str]:
    """A dict and a ModelOutput list their keys. A dataclass has a second list, of empty fields."""
    context = tree["context"]
    if tree["type"] == "collections.namedtuple":
        return list(fields.get(context, {}).get("field_names", ()))
    keys = json.loads(context) if isinstance(context, str) and context.startswith("[") else None
    keys = keys[0] if keys and isinstance(keys[0], list) else keys
    return list(map(str, keys)) if keys and len(keys) == len(tree["children_spec"]) else []
