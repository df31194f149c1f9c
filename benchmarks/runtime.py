"""Loads and runs moconv's IR beside ovc's: `python -m benchmarks.runtime [MODEL]...`."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models
from benchmarks.run import ENVIRONMENT, RUNS, conversion, find
from moconv.testing import new_request

# Tiny is too quick to time, ovc's Kokoro does not run, and a .pbtxt gives the IR of its .pb.
NAMES = [name for name in models.NAMES if name not in ("tiny", "kokoro", "tf-resnet50.pbtxt")]
INFERENCES = 100
OPEN_SIZE = 64
GIVEN = {  # Piper's, without noise, so that each run speaks for as long
    "input_lengths": np.array([OPEN_SIZE]),
    "scales": np.array([0, 1, 0], np.float32),
}


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def in_turns(calls, count):
    """The median seconds of each call. Each goes first as often, since that place is slower."""
    times = {call: [] for call in calls}
    for turn in range(count):
        for call in reversed(calls) if turn % 2 else calls:
            times[call].append(seconds(call))
    return [statistics.median(times[call]) for call in calls]


def latencies(paths, feed):
    return in_turns([partial(new_request(path).infer, feed) for path in paths], INFERENCES)


def sample(port):
    """A batch of one."""
    shape = [
        dim.get_length() if dim.is_static else OPEN_SIZE if axis else 1
        for axis, dim in enumerate(port.partial_shape)
    ]
    return GIVEN.get(port.any_name, np.ones(shape, port.element_type.to_dtype()))


def row(path, folder):
    irs = [folder / "moconv.xml", folder / "ovc.xml"]
    for xml in irs:
        command = conversion(xml.stem, path, xml, fp16=False)
        subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    feed = [sample(port) for port in new_request(irs[0]).model_inputs]
    load, their_load = in_turns([partial(new_request, xml) for xml in irs], RUNS)
    run, their_run = latencies(irs, feed)
    return [
        path.name.removesuffix(".onnx"),
        f"{load:.2f} s", f"{their_load:.2f} s", f"{their_load / load:.2f}x",
        f"{run * 1000:.1f} ms", f"{their_run * 1000:.1f} ms", f"{their_run / run:.2f}x",
    ]  # fmt: skip


if __name__ == "__main__":
    print("| model | load | ovc's IR | speed-up | inference | ovc's IR | speed-up |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(row(find(name), Path(folder))), "|", flush=True)
