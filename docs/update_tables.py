"""Rewrites each table that follows a comment such as `<!-- moconv ops onnx --markdown -->`."""

import re
from pathlib import Path

from click.testing import CliRunner

from moconv import Registry
from moconv.cli.commands import moconv
from moconv.conversion.passes import Passes


def passes_for(target: str) -> str:
    """From their docstrings, whose two paragraphs say what is built and why."""
    rows = [["Pass", "What it builds", "The runtime's fault"], ["---"] * 3]
    for name, _, replacement in Passes(Registry(), "").schedule:
        if replacement and replacement.target == target:
            what, why = replacement.description.split("\n\n")
            rows.append([f"`{name}`", what, why])
    return "".join(f"| {' | '.join(row)} |".replace("\n", " ") + "\n" for row in rows)


def updated(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        if match["target"]:
            return f"{match[1]}\n\n{passes_for(match['target'])}"
        return f"{match[1]}\n\n{CliRunner().invoke(moconv, match['command']).stdout}"

    comment = r"<!-- (?:moconv (?P<command>.*)|passes for (?P<target>.*)) -->"
    return re.sub(rf"({comment})\n\n(?:\|.*\n)+", table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text("utf-8")), "utf-8", newline="\n")
