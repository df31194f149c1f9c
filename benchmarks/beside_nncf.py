"""Compresses weights beside NNCF: `python -m benchmarks.beside_nncf [MODEL]...`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import openvino

from benchmarks.run import BIN, ENVIRONMENT, find, median_run, whole_process
from benchmarks.runtime import in_turns, sample

NAMES = ["minilm", "bert", "gpt2"]
BY_NNCF = """
import sys, nncf, openvino
source, target, kind = sys.argv[1:]
settings = dict(mode=nncf.CompressWeightsMode.INT4_ASYM, group_size=128) if kind == "int4" else {}
model = nncf.compress_weights(openvino.Core().read_model(source), **settings)
openvino.save_model(model, target, compress_to_fp16=False)
"""
BY_API = """
import sys, time, moconv
source, target, kind = sys.argv[1:]
for name in ("first.xml", "second.xml"):
    start = time.perf_counter()
    moconv.convert(source).save(f"{target}/{name}", compress_weights=kind)
print(time.perf_counter() - start)
"""


def feed_for(request):
    """Random tokens, and ones for a mask."""
    draw = np.random.default_rng(0).integers
    arrays = {port.any_name: sample(port) for port in request.model_inputs}
    return {
        name: draw(1000, 20000, x.shape) if name == "input_ids" else x for name, x in arrays.items()
    }


def row(path, kind, folder):
    plain, ours, theirs = (folder / f"{name}.xml" for name in ("plain", "ours", "theirs"))
    convert = [BIN / "moconv", "convert", path, "-o"]
    seconds, peak = median_run([*convert, ours, "--compress-weights", kind])
    api = float(
        subprocess.check_output([sys.executable, "-c", BY_API, path, folder, kind], env=ENVIRONMENT)
    )
    first, _ = whole_process([*convert, plain])
    second, their_peak = whole_process([sys.executable, "-c", BY_NNCF, plain, theirs, kind])

    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = (
        openvino.Core().compile_model(xml, "CPU", settings) for xml in (plain, ours, theirs)
    )
    requests = [model.create_infer_request() for model in compiled]
    feed = feed_for(requests[0])
    want, *results = (request.infer(feed)[0] for request in requests)
    errors = [np.linalg.norm(got - want) / np.linalg.norm(want) for got in results]
    latencies = in_turns([partial(request.infer, feed) for request in requests], 30)
    sizes = [xml.with_suffix(".bin").stat().st_size / 1e6 for xml in (plain, ours, theirs)]
    return [
        f"{path.stem}, {sizes[0]:.0f} MB, {kind}",
        f"{seconds:.2f} / {first + second:.1f} s, {(first + second) / seconds:.0f}x",
        f"{api:.2f} s",
        f"{peak:.0f} / {their_peak:.0f} MB",
        f"{sizes[1]:.1f} / {sizes[2]:.1f} MB",
        f"{errors[0]:.3f} / {errors[1]:.3f}",
        f"{latencies[1] * 1000:.1f} / {latencies[2] * 1000:.1f} ms ({latencies[0] * 1000:.1f})",
    ]


if __name__ == "__main__":
    print("| model | command | Python API | peak | size | error | latency (floats) |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for name in sys.argv[1:] or NAMES:
        for kind in ("int8", "int4"):
            with tempfile.TemporaryDirectory() as folder:
                print("|", " | ".join(row(find(name), kind, Path(folder))), "|", flush=True)
