"""Tells the two files apart, and finds one from the other."""

import re
from pathlib import Path

from moconv import ConversionError, UsageError
from moconv.companions import companions, only
from moconv.formats import HEAD_SIZE


def is_parameters(head: bytes) -> bool:
    return head.startswith((0x112).to_bytes(16, "little"))


def is_symbol(head: bytes) -> bool:
    return re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(nodes|arg_nodes)"\s*:', head) is not None


def find_pair(path: Path, input_symbol: str | None) -> tuple[Path, Path | None]:
    """The symbol file, and the parameter file unless the folder has none."""
    if _is_symbol_file(path):
        if input_symbol:
            raise UsageError("--input-symbol goes with a .params file, not with a symbol file")
        return path, only(
            companions(path, ".params", _model_name), path, "Convert the one that you want."
        )
    if input_symbol:
        return Path(input_symbol), path
    advice = "Name the symbol file with --input-symbol."
    if symbol := only(companions(path, ".json", _model_name, _is_symbol_file), path, advice):
        return symbol, path
    raise ConversionError(f"there is no symbol file (NAME-symbol.json) beside it. {advice}")


def _is_symbol_file(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(HEAD_SIZE)
    is_named_so = path.name.lower().endswith("-symbol.json")
    return is_symbol(head) or (is_named_so and not is_parameters(head))


def _model_name(path: Path) -> str:
    return re.sub(r"-(symbol|\d+)$", "", path.stem.lower())
