"""What this plugin gives the core. Every command imports this module, so it stays light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from moconv import hookimpl
from moconv.formats import OutputFormat, Runner, lazy_function

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Replacement


@hookimpl
def output_formats() -> list[OutputFormat]:
    script = Path(__file__).parent / "ir" / "runner.py"
    advice = 'Run: pip install ".[verify]"'
    runner = Runner("OpenVINO", script, advice, keeps_state=True, has_shortcuts=True)
    write = lazy_function("moconv.builtin.ir.writer:write")
    decompress = lazy_function("moconv.builtin.ir.decompression:decompress")
    return [OutputFormat("ir", (".xml", ".bin"), write, runner, decompress=decompress)]


@hookimpl
def infer() -> list[Declaration]:
    from moconv import ops

    return ops.STANDARD


@hookimpl
def replace_pattern() -> list[Replacement]:
    from moconv.plugin import replacements_in

    return [*replacements_in("moconv.builtin.passes"), *replacements_in("moconv.builtin.ir.passes")]
