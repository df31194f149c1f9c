"""A full disk, Ctrl-C and a kill, each at every step of saving."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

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
        if steps == 0 or (steps < 0 and how == "SIGHUP"):
            os.kill(os.getpid(), getattr(signal, how))

if how == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (steps, steps))
else:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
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
        ("SIGHUP", 2),
        ("SIGHUP", 5),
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


def test_a_hangup_is_ignored_under_nohup(tmp_path):
    script = SCRIPT.replace("SIG_DFL", "SIG_IGN")
    arguments = ["SIGHUP", "2", "convert", write_onnx(tmp_path).model, "-o", tmp_path / "ir"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
    assert contents(tmp_path / "ir").keys() == {"net.xml", "net.bin"}


@pytest.mark.parametrize("rival", ["thread", "process"])
def test_a_second_save_waits_for_the_first(rival, tmp_path, monkeypatch):
    """The rival starts once the first save has put its weights in place, and has time to finish."""
    source, output = write_onnx(tmp_path).model, tmp_path / "ir"
    model, replace, rivals = moconv.convert(source), Path.replace, []
    model.save(tmp_path / "halved", compress_to_fp16=True)

    def save_halved():
        if rival == "thread":
            return model.save(output, compress_to_fp16=True)
        command = [sys.executable, "-m", "moconv", "convert", source, "--compress-to-fp16"]
        return subprocess.run([*command, "-o", output], check=True, capture_output=True)

    def replace_and_pause(path, target):
        replace(path, target)
        if target.name == "net.bin" and not rivals:
            rivals.append(None)
            rivals[0] = pool.submit(save_halved)
            wait(rivals, timeout=0.3 if rival == "thread" else 2)

    monkeypatch.setattr(Path, "replace", replace_and_pause)
    with ThreadPoolExecutor() as pool:
        model.save(output)
        rivals[0].result()
    assert contents(output) == contents(tmp_path / "halved")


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
