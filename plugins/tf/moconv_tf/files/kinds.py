"""Tells TensorFlow's files apart by how they begin."""

import re
from pathlib import Path
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["Graph", "MetaGraph", "SavedModel", "Keras"]

_SIZE = rb"[\x80-\xff]{0,4}[\0-\x7f]"
_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*+)*+"
_TEXT = _COMMENTS + rb"[a-z_]+\s*[:{<]"
_BEGINNINGS: dict[Kind, bytes] = {
    "SavedModel": rb"\x08\x01\x12|" + _COMMENTS + rb"(saved_model_schema_version|meta_graphs)\b",
    # A node has a name and then an operator; a MetaGraph's first part has a list in that place.
    "Graph": rb"\x0a%b\x0a%b[\w./>-]+\x12[\x01-\x7f][A-Z_]\w|" % (_SIZE, _SIZE)
    + _COMMENTS
    + rb"(node|library|versions)\s*:?\s*[{<]",
    "MetaGraph": rb"\x0a%b(\x0a%b[ -~]+)?\x12%b\x0a%b\x0a[\x01-\x7f][A-Z_]|" % ((_SIZE,) * 4)
    + _COMMENTS
    + rb"(meta_info_def|graph_def)\s*:?\s*[{<]",
    "Keras": rb"\x89HDF\r\n|(?s:PK\x03\x04.{26})(metadata|config)\.json",
}


def saved_model_in(folder: Path) -> Path | None:
    paths = (folder / name for name in ("saved_model.pb", "saved_model.pbtxt"))
    return next((path for path in paths if path.is_file()), None)


def kind_of(path: Path, head: bytes) -> Kind | None:
    if path.is_dir():
        return "SavedModel" if saved_model_in(path) else None
    return next((kind for kind, start in _BEGINNINGS.items() if re.match(start, head)), None)


def is_text(head: bytes) -> bool:
    return re.match(_TEXT, head) is not None and b"\x12" not in head
