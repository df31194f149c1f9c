"""The text of `moconv inspect` and `moconv verify`."""

import json
import shlex
from collections.abc import Sequence

from moconv.cli.text import size, table
from moconv.conversion.inspection import Cut, Inspection
from moconv.errors import printable
from moconv.source import Port
from moconv.source.selection import escaped
from moconv.verification import Difference, Verification


def _arguments(cut: Cut) -> list[str]:
    names = (escaped(x) if cut.option == "--input" else x.replace(",", "\\,") for x in cut.tensors)
    return [cut.option, ",".join(names)]


def _described(port: Port) -> str:
    return port.describe() if port.type else ""


def inspection(report: Inspection) -> str:
    rows = [("format", report.format)]
    rows += [(name, ", ".join(values)) for name, values in report.facts.items() if values]
    for title, ports in (("input", report.inputs), ("output", report.outputs)):
        rows += [(title, f"{port.name}  {_described(port)}") for port in ports]
    rows.append(("weights", size(report.weight_bytes)))
    parts = [table(rows)]
    if report.operators:
        counts = [(f"{count:5}", name) for name, count in report.operators.items()]
        parts.append(f"Operators\n{table(counts)}")
    if report.unsupported:
        refused = [
            (f"{len(x.nodes):5}", x.operator, f"{x.reason}, as in {x.nodes[0]!r}")
            for x in report.unsupported
        ]
        parts.append(f"Unsupported\n{table(refused)}")
    if report.cuts:
        cuts = [(shlex.join(_arguments(x)), f"keeps {x.nodes_kept} nodes") for x in report.cuts]
        parts.append(f"To leave them out, convert with one of\n{table(cuts)}")
    return "\n\n".join([*parts, *map(printable, report.problems)])


def inspection_as_json(report: Inspection) -> str:
    def port(port: Port) -> dict[str, object]:
        dims = (
            None
            if port.shape is None
            else [x if isinstance(x, int) else repr(x) for x in port.shape]
        )
        return {"name": port.name, "type": port.type and port.type.name, "shape": dims}

    fields = report._asdict() | {
        "inputs": list(map(port, report.inputs)),
        "outputs": list(map(port, report.outputs)),
        "unsupported": [x._asdict() for x in report.unsupported],
        "cuts": [x._asdict() | {"arguments": _arguments(x)} for x in report.cuts],
    }
    return json.dumps(fields, indent=2)


def _error(x: Difference) -> str:
    return x.remark or f"error {x.absolute:.2g}, relative {x.relative:.2g}"


def _rows(outputs: Sequence[Difference]) -> list[tuple[str, str, str, str]]:
    def verdict(x: Difference) -> str:
        return "ok" if x.is_within_tolerance else "DIFFERS" if x.is_fault else "amplified"

    return [("output", x.name, _error(x), verdict(x)) for x in outputs]


def verification(result: Verification) -> str:
    rows = [("input", name, str(list(shape)), "") for name, shape in result.input_shapes.items()]
    verdict = "matches" if result.matches else "differs from" if result.differs else "may match"
    call = f", in the last of {result.calls} calls" if result.calls > 1 else ""
    lines = [
        f"The result {verdict} {result.reference}, at a tolerance of {result.tolerance:g}{call}",
        table(rows + _rows(result.outputs)),
    ]
    if result.by_default:
        lines += [
            "Under the runtime's default settings, "
            f"at a tolerance of {result.default_tolerance:g} by the norm",
            table(_rows(result.by_default)),
        ]
    if any(x.is_amplified for x in (*result.outputs, *result.by_default)):
        lines.append(
            "Amplified: a tiny change of the random inputs moves the source's own output as much. "
            "Give real ones with --inputs."
        )
    if result.differs and not any(x.is_fault for x in result.outputs):
        lines.append(
            "Only the default settings differ. Turn the runtime's shortcuts off to run it."
        )
    if culprit := result.culprit:
        lines.append(
            f"The first node that differs is {culprit.node!r} ({printable(culprit.operator)}), "
            f"in {culprit.difference.name!r}: {_error(culprit.difference)}"
        )
    return "\n".join(lines)
