import re
import subprocess
import sys

import importlib_metadata
import onnx
import pytest

from moconv.testing import assert_close, normal, run
from tests.support.command import moconv_command
from tests.support.onnx_models import model_of, node
from tests.support.runtime import CORE

X, WEIGHTS = normal(2, 40), normal(40, 50)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    nodes = [node("MatMul", ["x", "w"], ["t"]), node("Relu", ["t"], ["y"])]
    onnx.save(model_of(nodes, {"x": X}, constants={"w": WEIGHTS}), tmp_path / "net.onnx")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def files(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize(
    ("arguments", "stem"),
    [
        ([], "net"),
        (["-o", "a/b"], "a/b/net"),
        (["-o", "a/v1.2.xml"], "a/v1.2"),
        (["-o", "v1.2"], "v1.2/net"),
    ],
)
def test_where_the_files_go(folder, arguments, stem):
    assert moconv_command("convert", "net.onnx", *arguments).status == 0
    assert files(folder) == sorted([f"{stem}.bin", f"{stem}.xml", "net.onnx"])
    assert_close(run(CORE.read_model(f"{stem}.xml"), {"x": X})[0], (X @ WEIGHTS).clip(0))


def test_the_summary():
    result = moconv_command(
        "convert", "net.onnx", "--input", "x[1..8,?]", "--output", "t", "--compress-to-fp16"
    )
    assert re.fullmatch(
        r"Converted net.onnx in \d+\.\d\d s wrote net.xml \d.\d kB wrote net.bin 4.0 kB "
        r"input x f32\[1..8,\?\] output t f32\[1..8,50\]",
        " ".join(result.out.split()),
    )


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["absent.onnx"], 1, "cannot convert absent.onnx: No such file"),
        (["net.xml"], 1, "no installed plugin reads this format"),
        (["."], 1, "no installed plugin reads this format"),
        (["net.onnx", "--input", "x[2,41]"], 1, "node 't' (MatMul)"),
        (["net.onnx", "-o", "net.onnx/inside"], 1, "cannot write"),
        (["net.onnx", "-o", "out.pb"], 2, "no installed plugin writes .pb"),
        (["net.onnx", "--input", "x[two]"], 2, "'two' is not a size"),
        (["net.onnx", "--output", "q"], 2, "no such tensor"),
        (["net.onnx", "--fast"], 2, "--fast"),
    ],
)
def test_a_failure_leaves_earlier_output_whole(folder, arguments, status, complaint):
    moconv_command("convert", "net.onnx")
    before = {name: (folder / name).read_bytes() for name in files(folder)}
    result = moconv_command("convert", *arguments)
    assert (result.status, result.out) == (status, "")
    assert complaint in result.err
    assert {name: (folder / name).read_bytes() for name in files(folder)} == before


def test_a_missing_plugin_gets_the_install_command(folder, monkeypatch):
    core = importlib_metadata.entry_points(group="moconv", name="moconv")
    monkeypatch.setattr(importlib_metadata, "entry_points", lambda group: core)
    result = moconv_command("convert", (folder / "net.onnx").rename("unlabelled"))
    assert result.status == 1
    assert 'pip install ".[onnx]"' in result.err


def test_separate_processes_write_the_same_bytes_without_heavy_imports(folder):
    for name in ("a", "b"):
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "moconv",
            "convert",
            "net.onnx",
            "-o",
            name,
        ]
        imported = {
            line.split()[-1]
            for line in subprocess.run(
                command, check=True, capture_output=True, text=True
            ).stderr.splitlines()
        }
        assert "numpy" in imported
        assert not imported & {"networkx", "onnx", "onnxruntime", "openvino"}
    for name in ("net.xml", "net.bin"):
        assert (folder / "a" / name).read_bytes() == (folder / "b" / name).read_bytes()


def test_a_model_without_a_command(tmp_path):
    (path := tmp_path / "model.onnx").touch()
    result = moconv_command(path)
    assert result.status == 2
    assert "`convert`" in result.err
