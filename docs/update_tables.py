"""Rewrites each table that follows a comment such as `<!-- moconv ops onnx --markdown -->`."""

import re
from pathlib import Path

from click.testing import CliRunner

from moconv.cli.commands import moconv


def updated(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        return f"{match[1]}\n\n{CliRunner().invoke(moconv, match[2]).stdout}"

    return re.sub(r"(<!-- moconv (.*) -->)\n\n(?:\|.*\n)+", table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text("utf-8")), "utf-8", newline="\n")
