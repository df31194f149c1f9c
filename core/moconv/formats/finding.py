"""How a file finds the plugin that reads or writes it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from moconv.errors import ConversionError, UsageError, suggestion
from moconv.errors.not_models import HEAD_SIZE, refuse_non_model
from moconv.formats.records import Confidence, Frontend, OutputFormat
from moconv.formats.tables import known_formats

if TYPE_CHECKING:
    from moconv.registry import Registry


def frontend_named(name: str, frontends: Sequence[Frontend]) -> Frontend:
    by_name = {frontend.name: frontend for frontend in frontends}
    known = known_formats() if name not in by_name else {}
    name = next(
        (extra for extra, x in known.items() if name.lower() in (extra, x.get("alias"))), name
    )
    if name not in by_name:
        hint = f' Run: pip install ".[{name}]"' if name in known else suggestion(name, by_name)
        raise UsageError(f"no frontend {name!r} is installed.{hint}")
    return by_name[name]


def find_frontend(path: Path, registry: Registry, name: str | None = None) -> Frontend:
    """The one that is surest of the content, or else the one that knows the file's suffix."""
    frontends, head = registry.frontends, _head(path)
    candidates = [frontend_named(name, frontends)] if name else frontends
    confidences = [_confidence(frontend, path, head) for frontend in candidates]
    if highest := max(confidences, default=0):
        surest = [x for x, level in zip(candidates, confidences, strict=True) if level == highest]
        return _only(_by_suffix(path, surest) or surest)
    installed = [frontend.name for frontend in frontends]
    absent = {key: x for key, x in known_formats().items() if key not in installed}
    signed = [extra for extra, x in absent.items() if re.match(x["signature"].encode(), head)]
    if not path.is_dir() and not signed:
        refuse_non_model(head)
    if name:
        return candidates[0]
    if fitting := _by_suffix(path, frontends):
        return _only(fitting)
    if registry.failures:
        raise ConversionError(
            f"no plugin reads this format, but {' '.join(registry.failures.values())}"
        )
    for extra, known in absent.items():
        is_marked = "marker" in known and (path / known["marker"]).is_file()
        if is_marked or path.suffix.lower() in known["suffixes"] or extra in signed:
            raise ConversionError(
                f"it looks like {known['title']}, whose plugin is not installed. "
                f'In moconv\'s source folder, run: pip install ".[{extra}]"'
            )
    names = ", ".join(installed) or "none"
    raise ConversionError(
        "no installed plugin reads this format", advice=f"Installed frontends: {names}."
    )


def _head(path: Path) -> bytes:
    if path.is_dir():
        return b""
    if path.exists() and not path.is_file():
        raise ConversionError("it is a pipe or a device", advice="Save the model to a file first.")
    with path.open("rb") as file:
        return file.read(HEAD_SIZE)


def _confidence(frontend: Frontend, path: Path, head: bytes) -> int:
    found = frontend.detect(path, head)
    if not isinstance(found, Confidence):
        found = Confidence.LIKELY if found else Confidence.NO
    return found.value


def _by_suffix(path: Path, frontends: Sequence[Frontend]) -> list[Frontend]:
    return [x for x in frontends if path.name.lower().endswith(tuple(x.suffixes))]


def _only(frontends: Sequence[Frontend]) -> Frontend:
    if len(frontends) > 1:
        names = " or ".join(frontend.name for frontend in frontends)
        raise ConversionError(f"its format may be {names}", advice="Name one with --framework.")
    return frontends[0]


def find_output(
    path: Path, stem: str, formats: Sequence[OutputFormat]
) -> tuple[OutputFormat, Path]:
    """A path with a model's suffix is a file. Any other is a folder, which gets an IR."""
    suffix = path.suffix.lower()
    for format in formats:
        if suffix == format.suffixes[0]:
            return format, path
    if suffix and any(suffix in known["suffixes"] for known in known_formats().values()):
        offered = " or ".join(format.suffixes[0] for format in formats)
        raise UsageError(
            f"no installed plugin writes {suffix} files. Name a folder or a {offered} file."
        )
    return find_output(path / f"{stem}.xml", stem, formats)
