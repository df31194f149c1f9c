"""Has the real MXNet, in the environment that `make mxnet` sets up, write models and results."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import moconv
from moconv.testing import check_conversion

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / "build" / "mxnet" / "bin" / "python"


def write_cases(folder, group, *arguments):
    """The folders of a group of `mxnet_cases`, which takes the arguments."""
    if not PYTHON.exists():
        pytest.skip("MXNet is not installed: run `make mxnet`")
    command = [PYTHON, "-m", "tests.support.mxnet_cases", folder, group, *arguments]
    subprocess.run(command, cwd=ROOT, check=True)
    cases = sorted(folder.iterdir())
    assert cases
    return cases


def arrays(case):
    """The inputs and MXNet's outputs, by name."""
    return dict(np.load(case / "inputs.npz")), dict(np.load(case / "outputs.npz"))


def check(case, **options):
    compare(case, *arrays(case), **options)


def compare(case, feed, wanted, dynamic=False, tolerance=2e-4, output=None):
    shapes = {name: [None] * x.ndim if dynamic else x.shape for name, x in feed.items()}
    model = moconv.convert(case / "net-0000.params", input=shapes, output=output)
    assert [port.name for port in model.outputs] == list(wanted)
    check_conversion(model, feed, wanted, tolerance)
