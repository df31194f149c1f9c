"""The text that the commands print."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from moconv.cli.text import size, table
from moconv.errors import printable
from moconv.formats import Frontend
from moconv.registry import Registry

if TYPE_CHECKING:
    from moconv.model import Model

_MOST_PORTS = 8


def summary(model: Model, files: Sequence[Path], seconds: float) -> str:
    rows = [("wrote", str(file), size(file.stat().st_size)) for file in files]
    for title, ports in (("input", model.inputs), ("output", model.outputs)):
        rows += [(title, port.name, port.describe()) for port in ports[:_MOST_PORTS]]
        if len(ports) > _MOST_PORTS:
            rows.append((title, f"and {len(ports) - _MOST_PORTS} more", ""))
    for section, values in model.metadata.items():
        rows += [(section, name, str(value)) for name, value in values.items()]
    lines = [f"Converted {printable(str(model.origin.path))} in {seconds:.2f} s", table(rows)]
    return "\n".join([*lines, *map(printable, model.notes)])


def plugins(registry: Registry) -> str:
    formats: dict[str, list[str]] = {}
    for verb, hook in (("reads", "frontends"), ("writes", "output_formats")):
        for plugin, format in registry.collect(hook):
            formats.setdefault(plugin, []).append(f"{verb} {format.name}")
    rows = [("plugin", "package", "formats", "hooks")]
    for entry in sorted(registry.entry_points, key=lambda entry: entry.name):
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else ""
        hooks = ", ".join(registry.hooks_of(entry.name))
        rows.append((entry.name, package, ", ".join(formats.get(entry.name, "-")), hooks))
    return table(rows)


def schedule(registry: Registry, framework: str) -> str:
    from moconv.pass_runner import Passes

    rows = []
    for name, plugin, replacement in Passes(registry, framework).schedule:
        if replacement is None:
            rows.append((f"-- {name} --", "", ""))
            continue
        notes = [f"after {other}" for other in replacement.run_after]
        notes += [f"before {other}" for other in replacement.run_before]
        notes += [f"when saving as {replacement.target}"] if replacement.target else []
        rows.append((name, plugin, ", ".join(notes)))
    return f"Passes for {framework or 'any framework'}\n{table(rows)}"


def operator_list(registry: Registry, frontend: Frontend) -> str:
    import textwrap

    lines = [f"Operators of {frontend.name}"]
    for family, names in _operators(registry, frontend):
        line = f"{family}: {', '.join(names)}"
        lines += textwrap.wrap(line, 100, initial_indent="  ", subsequent_indent="    ")
    return "\n".join(lines)


def operator_table(registry: Registry, frontend: Frontend) -> str:
    rows = [("Family", "Operators"), ("---", "---")]
    rows += [
        (family, f"`{'`, `'.join(names)}`") for family, names in _operators(registry, frontend)
    ]
    return "\n".join(f"| {family} | {names} |" for family, names in rows)


def _operators(registry: Registry, frontend: Frontend) -> list[tuple[str, list[str]]]:
    families: dict[str, set[str]] = {}
    seen = set()
    for _, extractor in registry.collect("extract", framework=frontend.name):
        if extractor.operator not in seen:
            seen.add(extractor.operator)
            families.setdefault(extractor.family, set()).add(extractor.operator)
    listed = frontend.listing(families).items()
    return sorted(
        (family, sorted(sorted(names), key=str.lower)) for family, names in listed if names
    )
