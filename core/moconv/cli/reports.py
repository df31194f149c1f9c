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
    from moconv.conversion.model import Model

_MOST_PORTS = 8


def summary(model: Model, files: Sequence[Path], seconds: float) -> str:
    rows = [("wrote", str(file), size(file.stat().st_size)) for file in files]
    if model.weight_counts:
        written = sum(file.stat().st_size for file in files)
        rows.append(("size", f"{size(model.origin.size)} before", f"{size(written)} after"))
        rows += [("weights", kind, f"{count:,}") for kind, count in model.weight_counts.items()]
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
    for verb, offered in (("reads", registry.frontends), ("writes", registry.output_formats)):
        for format in offered:
            formats.setdefault(registry.plugin_of(format), []).append(f"{verb} {format.name}")
    rows = [("plugin", "package", "formats", "hooks")]
    for name, package in sorted(registry.packages.items()):
        hooks = sorted(registry.hooks_of(name))
        rows.append((name, package, ", ".join(formats.get(name, "-")), ", ".join(hooks)))
    return table(rows)


def schedule(registry: Registry, framework: str) -> str:
    from moconv.conversion.passes import Passes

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


def schedule_as_dot(registry: Registry, framework: str) -> str:
    """A grey edge is the order that was chosen, and a black one an order that a pass asks for."""
    from moconv.conversion.passes import Passes

    def quoted(*lines: str) -> str:
        escaped = (printable(x).replace("\\", "\\\\").replace('"', '\\"') for x in lines if x)
        return '"' + "\\n".join(escaped) + '"'

    entries = Passes(registry, framework).schedule
    places = {entry.name: at for at, entry in enumerate(entries)}
    lines = [f"{at} -> {at + 1} [color=grey]" for at in range(len(entries) - 1)]
    for at, (name, plugin, replacement) in enumerate(entries):
        lines.append(f"{at} [label={quoted(name, plugin)}, shape={'box' if plugin else 'ellipse'}]")
        if replacement:
            lines += [f"{places[x]} -> {at}" for x in replacement.run_after if x in places]
            lines += [f"{at} -> {places[x]}" for x in replacement.run_before if x in places]
    return f"digraph {quoted(framework or 'passes')} {{\n  " + "\n  ".join(lines) + "\n}"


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
    from moconv.conversion.loading import extractor_table

    families: dict[str, set[str]] = {}
    for extractor in extractor_table(registry, frontend.name).oldest():
        if not extractor.is_internal:
            families.setdefault(extractor.family, set()).add(extractor.operator)
    listed = frontend.listing(families).items()
    return sorted(
        (family, sorted(sorted(names), key=str.lower)) for family, names in listed if names
    )
