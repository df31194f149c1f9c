"""Times ResNets of Gluon's zoo, with random weights: `python -m benchmarks.mxnet MO`.

It compares the conversion and the IR's latency with those of the old `mo` command.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import moconv
from benchmarks.run import BIN, RUNS, median_run, whole_process
from benchmarks.runtime import latencies, seconds
from tests.support.mxnet import arrays, write_cases

NETWORKS = ("resnet50_v1:224", "resnet152_v2:224")
INPUT = "data[1,3,224,224]"


def row(case, mo):
    path, ours, theirs = case / "net-0000.params", case / "ours.xml", case / "theirs.xml"
    command = [BIN / "moconv", "convert", path, "--input", INPUT, "-o", ours]
    whole, peak = median_run(command)
    api = statistics.median(
        seconds(lambda: moconv.convert(path, input=INPUT).save(ours)) for _ in range(RUNS)
    )
    options = ["--output_dir", case, "--model_name", theirs.stem, "--compress_to_fp16=False"]
    mo_whole, mo_peak = whole_process([mo, "--input_model", path, "--input", INPUT, *options])
    return [
        f"{case.name}, {path.stat().st_size / 1e6:.0f} MB", f"{whole:.2f} s", f"{peak:.0f} MB",
        f"{api:.2f} s", f"{mo_whole:.1f} s", f"{mo_whole / whole:.0f}x", f"{mo_peak:.0f} MB",
        *(f"{latency * 1000:.1f} ms" for latency in latencies([ours, theirs], arrays(case)[0])),
    ]  # fmt: skip


if __name__ == "__main__":
    print("| model | command | peak | Python API | mo | speed-up | mo's peak | IR | mo's IR |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for case in write_cases(Path(folder), "networks", *NETWORKS):
            print("|", " | ".join(row(case, sys.argv[1])), "|", flush=True)
