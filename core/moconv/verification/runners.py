"""Runs a runner script in a process of its own, which may be that of another environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from moconv.errors import VerificationError, printable
from moconv.formats import Runner
from moconv.graph import Array

_QUIET = {"CI": "true", "ORT_DISABLE_TELEMETRY": "1"}  # turns the runtimes' usage statistics off
_MISSING_MODULE = 3
_LONGEST_MESSAGE = 240
_PLACE_IN_SOURCE = r"(Exception from |Check '.*?' failed at )?\S+\.(cc|cpp|h|hpp):\d+[:\]]?"
_BACKTRACE = r"(?s)(Stack trace|Original stack trace|Errors may have originated).*"


class RunError(VerificationError):
    """The runtime is there, but has failed on this model and these inputs."""


def run(
    runner: Runner,
    model: Path,
    calls: Sequence[Mapping[str, Array]],
    outputs: Sequence[str],
    options: Mapping[str, Any],
    environment: str | PathLike[str] | None = None,
    **extras: object,
) -> dict[str, Array]:
    """The outputs of the last of the calls, as far as the runtime could give them.

    `environment` is its Python, or its folder. The script gets those of the extras that it has
    keywords for.
    """
    python, folders = _python_and_folders(environment)
    with tempfile.TemporaryDirectory(prefix="moconv-") as name:
        folder = Path(name)
        job = {
            "model": model.absolute(),
            "options": dict(options),
            "extras": extras,
            "inputs": [[*inputs] for inputs in calls],
            "outputs": outputs,
        }
        (folder / "job.json").write_text(json.dumps(job, default=str), "utf-8")
        np.savez(folder / "inputs.npz", *(x for inputs in calls for x in inputs.values()))
        worker = Path(__file__).with_name("worker.py")
        done = subprocess.run(
            [python if runner.needs_its_python else sys.executable, worker, runner.script, folder],
            env=os.environ | _QUIET | {"PATH": os.pathsep.join([*folders, *os.get_exec_path()])},
            capture_output=True,
        )
        if done.returncode:
            said = _gist(folder / "error.txt") or f"it ended with status {done.returncode}"
            if done.returncode == _MISSING_MODULE:
                raise VerificationError(f"{runner.name} cannot be started: {said}. {runner.advice}")
            raise RunError(f"{runner.name} cannot run the model: {said}.")
        with np.load(folder / "outputs.npz") as results:
            return {outputs[int(at)]: _as_reals(x) for at, x in results.items()}


def _as_reals(x: Array) -> Array:
    return np.stack([x.real, x.imag], -1) if np.iscomplexobj(x) else x


def _gist(file: Path) -> str:
    """The end of the runtime's error, where the cause is, without the places in its source."""
    text = file.read_text("utf-8") if file.exists() else ""
    text = " ".join(re.sub(f"{_BACKTRACE}|{_PLACE_IN_SOURCE}", " ", text).split()).rstrip(".")
    return printable(text if len(text) <= _LONGEST_MESSAGE else f"...{text[-_LONGEST_MESSAGE:]}")


def _python_and_folders(environment: str | PathLike[str] | None) -> tuple[str, list[str]]:
    if environment is None:
        return sys.executable, []
    path = Path(environment).absolute()
    if python := shutil.which(environment):
        return python, [str(Path(python).absolute().parent)]
    if not path.is_dir():
        raise VerificationError(f"{path} is neither a Python nor the folder of an environment")
    folders = [str(path / name) for name in ("bin", "Scripts", "")]
    return shutil.which("python", path=os.pathsep.join(folders)) or sys.executable, folders
