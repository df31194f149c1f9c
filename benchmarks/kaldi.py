"""Times Kaldi models of real size, with random weights: `python -m benchmarks.kaldi [MO]`.

It compares the IR with Kaldi's own programs on one thread, and, given the path of the old `mo`
command, the conversion with mo's. Run `make kaldi` first.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit

import kaldiio
import numpy as np
import onnxruntime
import openvino as ov

import moconv
from benchmarks.run import BIN, ENVIRONMENT, RUNS, STORE, median_run, python_api, whole_process
from tests.support import nnet3_recipes as recipes
from tests.support.kaldi import nnet3, program

FRAMES, UTTERANCES, CHUNK = 1000, 5, 51
ACOUSTIC = {"features": 40, "ivector": 100, "pdfs": 6024}
FACTORED = ACOUSTIC | {"wide": 1536, "bottleneck": 160, "narrow": 256}
MODELS = {
    "tdnn-f": lambda: recipes.tdnnf(**FACTORED, layers=17),
    "cnn-tdnn": lambda: recipes.cnn_tdnn(**FACTORED, filters=64, layers=11),
    "tdnn-lstm": lambda: recipes.tdnn_lstm(**ACOUSTIC, wide=1024, projection=256),
    "x-vector": lambda: recipes.x_vector(features=40, wide=512, pooled=1500),
}


def find(name):
    folder = STORE / name
    if not (folder / "final.raw").exists():
        folder.mkdir(parents=True, exist_ok=True)
        nnet3(folder, MODELS[name]())
    return folder / "final.raw"


def conversions(paths, mo):
    print("| model | command | peak | Python API | mo | speed-up | mo's peak |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for path in [*paths, paths[0].with_suffix(".txt")]:
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = median_run([BIN / "moconv", "convert", path, "-o", folder])
            api = statistics.median(python_api("moconv", path)[0] for _ in range(RUNS))
            cells = [f"{seconds:.2f} s", f"{peak:.0f} MB", f"{api:.2f} s", "", "", ""]
            if mo and path == paths[0]:
                options = ["--framework=kaldi", "--compress_to_fp16=False", "--output_dir", folder]
                theirs, peak = whole_process([mo, "--input_model", path, *options])
                cells[3:] = f"{theirs:.1f} s", f"{theirs / seconds:.0f}x", f"{peak:.0f} MB"
        kind = "text" if path.suffix == ".txt" else "binary"
        title = f"{path.parent.name}, {kind}, {path.stat().st_size / 1e6:.0f} MB"
        print("|", " | ".join([title, *cells]), "|", flush=True)


def kaldi_run(name, path, inputs, *options):
    """Frames a second, by Kaldi's own clock, and the result."""
    folder = path.parent
    keys = [f"u{at}" for at in range(UTTERANCES)]
    kaldiio.save_ark(str(folder / "features.ark"), dict.fromkeys(keys, inputs["input"]))
    if "ivector" in inputs:
        kaldiio.save_ark(str(folder / "ivectors.ark"), dict.fromkeys(keys, inputs["ivector"][0]))
        options += (f"--ivectors=ark:{folder}/ivectors.ark",)

    def seconds(count):
        features = f"ark:{program('subset-feats')} --n={count} ark:{folder}/features.ark ark:- |"
        command = [program(name), "--use-gpu=no", *options, path, features, f"ark:{folder}/out.ark"]
        one_thread = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            command, capture_output=True, check=True, env=ENVIRONMENT | one_thread
        )
        return float(re.search(rb"Time taken ([\d.e-]+)s", done.stderr)[1])

    # The first utterance pays for reading the model and compiling the computation.
    each = statistics.median(seconds(UTTERANCES) - seconds(1) for _ in range(3)) / (UTTERANCES - 1)
    return FRAMES / each, np.atleast_2d(next(kaldiio.load_ark(str(folder / "out.ark")))[1])


def our_run(path, inputs, chunk, **options):
    with tempfile.TemporaryDirectory() as folder:
        xml, _ = moconv.convert(path, **options).save(folder)
        config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        request = ov.Core().compile_model(xml, "CPU", config).create_infer_request()
        frames = inputs["input"][: FRAMES // chunk * chunk]
        times = []
        for _ in range(1 + 3 * UTTERANCES):
            start = time.perf_counter()
            request.reset_state()
            for piece in np.split(frames, len(frames) // chunk):
                result = request.infer(inputs | {"input": piece})[0]
            times.append(time.perf_counter() - start)
    return len(frames) / statistics.median(times[1:]), result


def onnx_run(path, inputs, **options):
    with tempfile.TemporaryDirectory() as folder:
        (file,) = moconv.convert(path, **options).save(f"{folder}/model.onnx")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(file, settings)
    result = session.run(None, inputs)[0]
    times = timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=3 * UTTERANCES)
    return FRAMES / statistics.median(times), result


def inferences(paths):
    ours = f"IR | IR, chunks of {CHUNK} | ONNX"
    print(f"| model | Kaldi | Kaldi, one chunk | {ours} | largest difference |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    random = np.random.default_rng(0)
    for path in paths:
        inputs = {"input": random.normal(size=(FRAMES, 40)).astype(np.float32)}
        if path.parent.name == "x-vector":
            default, want = kaldi_run("nnet3-xvector-compute", path, inputs)
            ours, got = our_run(path, inputs, FRAMES)
            in_onnx, from_onnx = onnx_run(path, inputs)
            speeds = [default, None, ours, None, in_onnx]
        else:
            inputs["ivector"] = random.normal(size=(1, 100)).astype(np.float32)
            factor = "--frame-subsampling-factor=3"
            default, _ = kaldi_run("nnet3-compute", path, inputs, factor)
            whole, want = kaldi_run(
                "nnet3-compute", path, inputs, factor, "--frames-per-chunk=1002"
            )
            ours, got = our_run(path, inputs, FRAMES, frame_subsampling_factor=3)
            chunked, _ = our_run(path, inputs, CHUNK, frame_subsampling_factor=3, streaming=True)
            in_onnx, from_onnx = onnx_run(path, inputs, frame_subsampling_factor=3)
            speeds = [default, whole, ours, chunked, in_onnx]
        cells = [f"{speed:,.0f}" if speed else "" for speed in speeds]
        error = np.abs(np.stack([got, from_onnx]) - want).max() / np.abs(want).mean()
        print("|", " | ".join([path.parent.name, *cells, f"{error:.0e}"]), "|", flush=True)


if __name__ == "__main__":
    models = [find(name) for name in MODELS]
    conversions(models, mo=sys.argv[1] if sys.argv[1:] else None)
    print()
    inferences(models)
