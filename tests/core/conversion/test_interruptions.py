"""A full disk, Ctrl-C and a kill, each at every step of saving."""

import gc
import subprocess
import sys

import onnx
import pytest

import moconv
from tests.support.command import moconv_command
from tests.support.onnx_models import parsed
from tests.support.samples import write_onnx

SCRIPT = """
import os, resource, signal, sys
from moconv.cli import main
import moconv.conversion.pipeline, moconv.builtin.ir.writer

how, steps = sys.argv[1], int(sys.argv[2])

def stop(event, arguments):
    global steps
    if event in ("open", "os.rename", "os.remove") and ".moconv-" in str(arguments):
        steps -= 1
        if steps == 0:
            os.kill(os.getpid(), getattr(signal, how))

if how == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (steps, steps))
else:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(stop)
main(sys.argv[3:])
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("how", "steps"),
    [
        ("full", 100),
        ("full", 3000),
        *((x, n) for x in ("SIGINT", "SIGKILL") for n in range(1, 9)),
        ("SIGTERM", 2),
    ],
)
def test_the_pair_is_never_mixed(how, steps, tmp_path):
    model, output = write_onnx(tmp_path).model, tmp_path / "ir"
    moconv_command("convert", model, "-o", tmp_path / "new")
    moconv_command("convert", model, "-o", output, "--compress-to-fp16")
    pairs = contents(output), contents(tmp_path / "new")
    command = [sys.executable, "-B", "-c", SCRIPT, how, str(steps), "convert", model, "-o", output]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "Traceback" not in done.stderr
    left = contents(output)
    if how == "SIGKILL":
        left = {name: data for name, data in left.items() if not name.endswith(".tmp")}
    assert left in pairs or (how == "SIGKILL" and "net.xml" not in left)


@pytest.mark.parametrize(
    ("nodes", "status", "words"),
    [
        ("t = Add(x, y)  y = Relu(t)", 1, "cycle"),
        ("y = Add(x, ghost)", 1, "nothing produces the tensor 'ghost'"),
        ("s = Constant<value_ints = [1000000, 250000]>()  y = ConstantOfShape(s)", 0, ""),
    ],
)
def test_graphs_without_end(nodes, status, words, tmp_path):
    onnx.save(parsed(f"g (float[2] x) => (y) {{ {nodes} }}"), tmp_path / "net.onnx")
    result = moconv_command("convert", tmp_path / "net.onnx", "-o", tmp_path)
    assert result.status == status and words in result.err
    assert all(path.stat().st_size < 5000 for path in tmp_path.iterdir())


@pytest.mark.parametrize("is_collecting", [True, False])
def test_the_garbage_collector_is_left_as_it_was(is_collecting, tmp_path):
    (gc.enable if is_collecting else gc.disable)()
    try:
        moconv.convert(write_onnx(tmp_path).model).save(tmp_path)
        with pytest.raises(moconv.ConversionError):
            moconv.convert(tmp_path / "absent.onnx")
        assert gc.isenabled() == is_collecting
    finally:
        gc.enable()
