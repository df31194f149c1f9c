"""Tells the two files apart, and finds one from the other."""

import re
from collections.abc import Callable
from pathlib import Path

from moconv import ConversionError, UsageError

_HEAD_SIZE = 4096


def is_parameters(head: bytes) -> bool:
    return head.startswith((0x112).to_bytes(16, "little"))


def is_symbol(head: bytes) -> bool:
    return re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(nodes|arg_nodes)"\s*:', head) is not None


def find_pair(path: Path, input_symbol: str | None) -> tuple[Path, Path | None]:
    """The symbol file, and the parameter file unless the folder has none."""
    if _is_symbol_file(path):
        if input_symbol:
            raise UsageError("--input-symbol goes with a .params file, not with a symbol file")
        return path, _partner(path, ".params", "Convert the one that you want.")
    if input_symbol:
        return Path(input_symbol), path
    advice = "Name the symbol file with --input-symbol."
    if symbol := _partner(path, ".json", advice, _is_symbol_file):
        return symbol, path
    raise ConversionError(f"there is no symbol file (NAME-symbol.json) beside it. {advice}")


def _is_symbol_file(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_SIZE)
    is_named_so = path.name.lower().endswith("-symbol.json")
    return is_symbol(head) or (is_named_so and not is_parameters(head))


def _partner(
    path: Path, suffix: str, advice: str, fits: Callable[[Path], bool] = Path.is_file
) -> Path | None:
    """The file of the same model name, or else the only one; beside a link or its target."""

    def beside(place: Path) -> list[Path]:
        files = sorted(place.parent.iterdir())
        return [f for f in files if f.suffix.lower() == suffix and f.is_file() and fits(f)]

    places = (path, path.resolve())
    named = [[f for f in beside(p) if _model_name(f) == _model_name(p)] for p in places]
    found = next(filter(None, [*named, *map(beside, reversed(places))]), [])
    if len(found) > 1:
        names = ", ".join(repr(file.name) for file in found[:8])
        raise ConversionError(f"several files may belong to it: {names}. {advice}")
    return found[0] if found else None


def _model_name(path: Path) -> str:
    return re.sub(r"-(symbol|\d+)$", "", path.stem.lower())
