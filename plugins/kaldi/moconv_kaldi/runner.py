"""Runs a model through Kaldi's own programs for `moconv verify`."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    metadata: dict[str, Any],
    earlier: list[dict[str, Any]],
) -> dict[str, Any]:
    changes = ("remove_memory", "remove_output_softmax", "counts")
    if used := [name for name in changes if options.get(name) not in (None, False)]:
        raise ValueError(f"it has no equal of --{used[0].replace('_', '-')}. Verify without that")
    if "input" not in inputs:
        raise ValueError("it cannot start at an inner node. Verify without that --input")
    if not options.get("streaming"):
        return _of_utterance(model, inputs, outputs, options, metadata)
    chunk, timing = inputs["input"], metadata["kaldi"]
    rows, rest = divmod(len(chunk), timing["frame_subsampling_factor"])
    end = (len(earlier) + 1) * rows - timing["drop_rows"]
    if rest or end < rows:
        raise ValueError(
            f"a chunk of {len(chunk)} frames is too short, or no multiple of the factor"
        )
    utterance = {**inputs, "input": np.concatenate([x["input"] for x in (*earlier, inputs)])}
    results = _of_utterance(model, utterance, outputs, options, metadata)
    return {name: y[end - rows : end] for name, y in results.items()}


def _of_utterance(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    metadata: dict[str, Any],
) -> dict[str, Any]:
    marks = set(re.findall(rb"<(Nnet3|NumComponents|TransitionModel)>", model.read_bytes()))
    results = {}
    with tempfile.TemporaryDirectory(prefix="moconv-") as name:
        folder = Path(name)
        (folder / "model").symlink_to(model)  # Kaldi gives spaces and bars in paths a meaning
        for key, x in inputs.items():
            rows = "\n".join(" ".join(map(repr, row)) for row in x.tolist())
            (folder / key).write_text(f"u [ {rows} ]\n" if key == "ivector" else f"u [\n{rows} ]\n")
        for output in outputs:
            with suppress(ChildProcessError if outputs[1:] else KeyError):
                if b"Nnet3" in marks:
                    text = _nnet3(folder, output, "ivector" in inputs, options, metadata)
                else:
                    text = (_nnet2 if b"NumComponents" in marks else _nnet1)(folder, output, marks)
                results[output] = np.loadtxt(
                    text.partition("[")[2].strip(" ]\n").splitlines(), "f4", ndmin=2
                )
    return results


def _call(folder: Path, program: str, *arguments: str) -> str:
    if not shutil.which(program):
        raise ImportError(f"there is no {program}")
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(" ".join(re.findall("ERROR.*", done.stderr)[:1]) or done.stderr)
    return done.stdout


def _nnet3(
    folder: Path, output: str, has_ivector: bool, options: dict[str, Any], metadata: dict[str, Any]
) -> str:
    edits = []
    if output != "output":
        found = re.search(
            rf"^output-node name={re.escape(output)} input=(.*?) dim=",
            _call(folder, "nnet3-info", "model"),
            re.MULTILINE,
        )
        (folder / "config").write_text(
            f"output-node name=output input={found[1] if found else output}\n"
        )
        edits = ["--nnet-config=config"]
    _call(folder, "nnet3-copy", *edits, "model", "raw")
    ends = "raw", "ark:input", "ark,t:-"
    if least := metadata["kaldi"].get("x_vector_least_frames"):
        return _call(
            folder, "nnet3-xvector-compute", "--use-gpu=no", f"--min-chunk-size={least}", *ends
        )
    return _call(
        folder,
        "nnet3-compute",
        "--use-gpu=no",
        f"--frames-per-chunk={len((folder / 'input').read_text().splitlines())}",  # in one chunk
        f"--frame-subsampling-factor={options.get('frame_subsampling_factor') or 1}",
        *["--ivectors=ark:ivector"] * has_ivector,
        *ends,
    )


def _nnet2(folder: Path, output: str, marks: set[bytes]) -> str:
    if b"TransitionModel" in marks:
        _call(folder, "nnet-to-raw-nnet", "model", "raw")
    count = -1 if output == "output" else _number(output) + 1
    source = "raw" if b"TransitionModel" in marks else "model"
    _call(folder, "raw-nnet-copy", f"--truncate={count}", source, "cut")
    return _call(folder, "nnet-compute", "cut", "ark:input", "ark,t:-")


def _nnet1(folder: Path, output: str, marks: set[bytes]) -> str:
    total = int(_call(folder, "nnet-info", "model").split()[1])
    surplus = 0 if output == "output" else total - _number(output)
    _call(folder, "nnet-copy", f"--remove-last-components={surplus}", "model", "cut")
    return _call(folder, "nnet-forward", "--use-gpu=no", "cut", "ark:input", "ark,t:-")


def _number(node: str) -> int:
    if not (match := re.fullmatch(r"component(\d+)", node)):
        raise ChildProcessError(f"it cannot end at {node!r}")
    return int(match[1])
