"""What a plugin declares in order to read or write a format, and how a file finds its plugin."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from moconv.errors import ConversionError, UsageError, suggestion
from moconv.errors.not_models import refuse_non_model as refuse_non_model

if TYPE_CHECKING:
    from moconv.registry import Registry
    from moconv.source import SourceModel

_HEAD_SIZE = 4096


Operators: TypeAlias = Mapping[str, Set[str]]
"""Names, by family."""


class Option(NamedTuple):
    """A frontend's option: `--some-name` on the command line, `some_name` in Python.

    One whose type is `object` exists only in Python.
    """

    name: str
    help: str
    type: type = str
    metavar: str | None = None
    short: Sequence[str] = ()


class Runner(NamedTuple):
    """How `moconv verify` runs a model in a runtime.

    The script defines `run(model, inputs, outputs, options)`, which returns arrays by name, and
    leaves out those that it cannot give. It runs in a process of its own, without moconv. The
    options are the user's for the frontend, and the model's `files`, `metadata` and `facts`.
    """

    name: str
    script: Path
    advice: str
    """What to do if the runtime is missing."""
    needs_its_python: bool = True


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
    runner: Runner | None = None
    describe: Callable[[Path], Mapping[str, Sequence[str]]] = lambda path: {}
    """What `moconv inspect` shows besides the graph."""
    export: Callable[..., Path | None] | None = None
    """Writes a live object to a file, or returns None if it is not this framework's. It takes the
    object, an empty folder, the inputs that the user has described, and its options as keywords."""

    def check_options(self, options: Mapping[str, Any]) -> None:
        accepted = [option.name for option in self.options]
        for name in options:
            if name not in accepted:
                hint = advice_on_flag(name) or suggestion(name, accepted)
                raise UsageError(f"the {self.name} frontend has no option {name!r}.{hint}")

    def open(self, path: Path, options: Mapping[str, Any]) -> SourceModel:
        self.check_options(options)
        return self.load(path, **options)


class OutputFormat(NamedTuple):
    name: str
    suffixes: Sequence[str]
    """One for each file that it writes. The first is that of the file that users open."""
    write: Callable[..., None]
    """Takes the graph, the model's name, an empty binary file for each suffix, and as keywords
    the `paths` that these will have, `compress_to_fp16`, and `advance`, which it calls with the
    bytes of each weight that it reads."""
    runner: Runner | None = None
    optional: int = 0
    """How many of the last files exist only if something is written to them."""


def frontend_named(name: str, frontends: Sequence[Frontend]) -> Frontend:
    by_name = {frontend.name: frontend for frontend in frontends}
    known = _table("known_formats") if name not in by_name else {}
    name = next(
        (extra for extra, x in known.items() if name.lower() in (extra, x.get("alias"))), name
    )
    if name not in by_name:
        hint = f' Run: pip install ".[{name}]"' if name in known else suggestion(name, by_name)
        raise UsageError(f"no frontend {name!r} is installed.{hint}")
    return by_name[name]


def find_frontend(path: Path, registry: Registry, name: str | None = None) -> Frontend:
    frontends: list[Frontend] = registry.each("frontends")
    head = b""
    if not path.is_dir():
        if path.exists() and not path.is_file():
            raise ConversionError("it is a pipe or a device. Save the model to a file first.")
        with path.open("rb") as file:
            head = file.read(_HEAD_SIZE)
    candidates = [frontend_named(name, frontends)] if name else frontends
    for frontend in candidates:
        if frontend.detect(path, head):
            return frontend
    installed = [frontend.name for frontend in frontends]
    absent = {key: x for key, x in _table("known_formats").items() if key not in installed}
    signed = [extra for extra, x in absent.items() if re.match(x["signature"].encode(), head)]
    if not path.is_dir() and not signed:
        refuse_non_model(head)
    if name:
        return candidates[0]
    suffix = path.suffix.lower()
    for frontend in frontends:
        if suffix in frontend.suffixes:
            return frontend
    if registry.failures:
        raise ConversionError(
            f"no plugin reads this format, but {' '.join(registry.failures.values())}"
        )
    for extra, known in absent.items():
        is_marked = "marker" in known and (path / known["marker"]).is_file()
        if is_marked or suffix in known["suffixes"] or extra in signed:
            raise ConversionError(
                f"it looks like {known['title']}, whose plugin is not installed. "
                f'In moconv\'s source folder, run: pip install ".[{extra}]"'
            )
    names = ", ".join(installed) or "none"
    raise ConversionError(f"no installed plugin reads this format. Installed frontends: {names}.")


def find_output(
    path: Path, stem: str, formats: Sequence[OutputFormat]
) -> tuple[OutputFormat, Path]:
    """A path with a model's suffix is a file. Any other is a folder, which gets an IR."""
    suffix = path.suffix.lower()
    for format in formats:
        if suffix == format.suffixes[0]:
            return format, path
    if suffix and any(suffix in known["suffixes"] for known in _table("known_formats").values()):
        offered = " or ".join(format.suffixes[0] for format in formats)
        raise UsageError(
            f"no installed plugin writes {suffix} files. Name a folder or a {offered} file."
        )
    return find_output(path / f"{stem}.xml", stem, formats)


def advice_on_flag(name: str) -> str:
    """What to do in place of a flag of mo or ovc that moconv lacks, or else nothing."""
    name = name.lstrip("-").replace("-", "_")
    return next((f" {text}" for text, flags in _table("other_flags").items() if name in flags), "")


def _table(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
