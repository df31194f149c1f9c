"""What a plugin declares in order to read or write a format, and how a file finds its plugin."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from moconv.errors import ConversionError, UsageError

if TYPE_CHECKING:
    from moconv.source import SourceModel

_HEAD_SIZE = 4096


Operators: TypeAlias = Mapping[str, Set[str]]
"""Names, by family."""


class Option(NamedTuple):
    """A frontend's option: `--some-name` on the command line, `some_name` in Python."""

    name: str
    help: str
    type: type = str
    metavar: str | None = None


class Frontend(NamedTuple):
    name: str
    detect: Callable[[Path, bytes], bool]
    """Whether the content is this framework's, given the path and the file's first bytes."""
    load: Callable[..., SourceModel]
    """Takes the path, and as keywords those of its options that the user gave."""
    suffixes: Sequence[str] = ()
    """They count only when no frontend knows the content, so that damage is reported as such."""
    options: Sequence[Option] = ()
    listing: Callable[[Operators], Operators] = dict
    """What `moconv ops` shows, given the extractors' operators, for a reader that renames some."""


class OutputFormat(NamedTuple):
    name: str
    suffixes: Sequence[str]
    """One for each file that it writes. The first is that of the file that users open."""
    write: Callable[..., None]
    """Takes the graph, the model's name, an empty binary file for each suffix, and options."""


def find_frontend(path: Path, frontends: Sequence[Frontend]) -> Frontend:
    head = b""
    if not path.is_dir():
        with path.open("rb") as file:
            head = file.read(_HEAD_SIZE)
    for frontend in frontends:
        if frontend.detect(path, head):
            return frontend
    suffix = path.suffix.lower()
    for frontend in frontends:
        if suffix in frontend.suffixes:
            return frontend
    for extra, known in _known_formats().items():
        is_marked = "marker" in known and (path / known["marker"]).is_file()
        if is_marked or suffix in known["suffixes"] or re.match(known["signature"].encode(), head):
            raise ConversionError(
                f"it looks like {known['title']}, whose plugin is not installed. "
                f'In moconv\'s source folder, run: pip install ".[{extra}]"'
            )
    names = ", ".join(frontend.name for frontend in frontends) or "none"
    raise ConversionError(f"no installed plugin reads this format. Installed frontends: {names}.")


def find_output(
    path: Path, stem: str, formats: Sequence[OutputFormat]
) -> tuple[OutputFormat, Path]:
    """A path with a model's suffix is a file. Any other is a folder, which gets an IR."""
    suffix = path.suffix.lower()
    for format in formats:
        if suffix == format.suffixes[0]:
            return format, path
    if suffix and any(suffix in known["suffixes"] for known in _known_formats().values()):
        raise UsageError(
            f"no installed plugin writes {suffix} files. Name a .xml file or a folder."
        )
    return find_output(path / f"{stem}.xml", stem, formats)


def _known_formats() -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("known_formats.toml").read_text("utf-8"))
