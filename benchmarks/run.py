"""Prints moconv's time and peak memory beside ovc's: `python -m benchmarks.run [MODEL]...`.

Run it with the Python of an environment that holds both. It needs Linux or macOS.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import models

RUNS = 5
BIN = Path(sys.executable).parent
STORE = Path(__file__).parents[1] / "build" / "models"
RSS_UNIT = 1 if sys.platform == "darwin" else 1024
ENVIRONMENT = os.environ | {"CI": "true"}  # keeps OpenVINO's usage statistics off

# A small process starts the command, since a child's peak memory counts its parent's.
PROCESS_TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# The second call is timed, so that imports do not count.
API_TIMER = """
import sys, time, {module}
model, folder = sys.argv[1:]
for xml in (folder + "/first.xml", folder + "/second.xml"):
    start = time.perf_counter()
    {call}
print(time.perf_counter() - start)
"""
API_CALLS = {
    "moconv": "moconv.convert(model).save(xml)",
    "openvino": "openvino.save_model(openvino.convert_model(model), xml, compress_to_fp16=False)",
}


def whole_process(command):
    """Seconds and peak megabytes."""
    report = subprocess.check_output(
        [sys.executable, "-c", PROCESS_TIMER, *command], env=ENVIRONMENT
    )
    seconds, peak = map(float, report.split())
    return seconds, peak * RSS_UNIT / 1e6


def median_run(command):
    runs = [whole_process(command) for _ in range(RUNS)]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def conversion(tool, model, xml, fp16):
    if tool == "moconv":
        return [BIN / "moconv", "convert", model, "-o", xml] + ["--compress-to-fp16"] * fp16
    return [BIN / "ovc", model, "--output_model", xml, f"--compress_to_fp16={fp16}"]


def command_line(tool, model, fp16):
    with tempfile.TemporaryDirectory() as folder:
        return whole_process(conversion(tool, model, Path(folder, "model.xml"), fp16))


def python_api(tool, model):
    script = API_TIMER.format(module=tool, call=API_CALLS[tool])
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", script, model, folder]
        return (float(subprocess.check_output(command, env=ENVIRONMENT)),)


def compare(measure, *arguments):
    """Table cells of medians, from runs in which the two tools take turns."""
    rounds = [[measure(tool, *arguments) for tool in API_CALLS] for _ in range(RUNS)]
    ours, theirs = (
        [statistics.median(figures) for figures in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    )
    cells = [f"{ours[0]:.3f} s", f"{theirs[0]:.3f} s", f"{theirs[0] / ours[0]:.1f}x"]
    return cells + ([f"{ours[1]:.0f} MB", f"{theirs[1]:.0f} MB"] if ours[1:] else ["", ""])


def find(name):
    if name not in models.NAMES:
        return Path(name)
    path = STORE / models.file_name(name)
    if not path.exists():
        STORE.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, models.__file__, name, path], check=True)
    return path


def main():
    paths = [find(name) for name in sys.argv[1:] or models.NAMES]
    print("| model | way | moconv | ovc | speed-up | moconv's peak | ovc's peak |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for path in paths:
        size = sum(file.stat().st_size for file in (path, *path.rglob("*")))
        title = f"{path.name.removesuffix('.onnx')}, {size / 1e6:.0f} MB"
        for way, measure, *options in (
            ("command", command_line, False),
            ("command, float16", command_line, True),
            ("Python API", python_api),
        ):
            print("|", " | ".join([title, way, *compare(measure, path, *options)]), "|", flush=True)
            title = ""


if __name__ == "__main__":
    main()
