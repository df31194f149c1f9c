"""Times what ovc has no peer for: `python -m benchmarks.commands [MODEL]...`."""

import sys
import tempfile

from benchmarks.run import BIN, find, median_run

NAMES = ["tiny", "piper", "resnet50", "gpt2", "tf-resnet50", "resnet50.pt2"]


def row(name, folder):
    path = find(name)
    commands = [["inspect", path], ["convert", path, "-o", f"{folder}/model.onnx"]]
    times = [median_run([BIN / "moconv", *command])[0] for command in commands]
    return [name, *(f"{seconds:.2f} s" for seconds in times)]


if __name__ == "__main__":
    print("| model | `inspect` | `convert` to ONNX |\n| --- | ---: | ---: |")
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(row(name, folder)), "|", flush=True)
