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


def medians(runs):
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def median_run(command):
    return medians(whole_process(command) for _ in range(RUNS))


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
    """Each tool's medians, from runs in which the two take turns."""
    rounds = [[measure(tool, *arguments) for tool in API_CALLS] for _ in range(RUNS)]
    return [medians(runs) for runs in zip(*rounds, strict=True)]


def speed_up(ours, theirs):
    return f"{ours[0]:.3f} / {theirs[0]:.3f} s, {theirs[0] / ours[0]:.1f}x"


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
    print("| model | command | command, float16 | Python API | peak |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for path in paths:
        size = sum(file.stat().st_size for file in (path, *path.rglob("*")))
        ours, theirs = compare(command_line, path, False)
        cells = [
            f"{path.name.removesuffix('.onnx')}, {size / 1e6:.0f} MB",
            speed_up(ours, theirs),
            speed_up(*compare(command_line, path, True)),
            speed_up(*compare(python_api, path)),
            f"{ours[1]:,.0f} / {theirs[1]:,.0f} MB",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
