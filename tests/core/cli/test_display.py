"""What the command shows as it works, and that the Python API shows nothing."""

import io
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import moconv
from moconv.cli import progress
from tests.support.command import moconv_command
from tests.support.samples import write_onnx


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_onnx(tmp_path).model


def test_quiet_verbose_and_dumps(model):
    assert vars(moconv_command("convert", model, "-q")) == {"status": 0, "out": "", "err": ""}
    times = moconv_command("convert", model, "-v", "--skip-pass", "merge-transposes").err
    steps = re.findall(r"\d ms  (\S+)", times)
    assert (steps[:2], steps[-1]) == (["load", "extract"], "write")
    assert "cancel-transposes" in steps and "merge-transposes" not in steps
    dump = moconv_command("convert", model, "-q", "--dump-after", "ir.added-axes").out
    assert dump.startswith("# after ir.added-axes\ngraph(") and "Tanh(%a)" in dump


def test_help_groups_each_plugins_options():
    assert re.search(
        r"For kaldi:\n  --frame-subsampling.*For tf:", moconv_command("convert", "-h").out, re.S
    )


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_bar_appears_only_on_a_terminal(model, is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(progress, "_REFRESH", 0)
    with progress.display(False, False, ()) as watcher:
        moconv.convert(model, watcher=watcher).save()
    shown = stream.getvalue()
    assert ("extract [############------------------]  40%" in shown) == is_terminal
    assert shown.rstrip("\r").rpartition("\r")[2].strip() == ""


def test_threads_neither_print_nor_disturb_each_other(model, capfd):
    def saved(batch):
        files = moconv.convert(model, batch=batch, scale=batch).save(f"{batch}")
        return [file.read_bytes() for file in files]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(saved, range(1, 25))) == list(map(saved, range(1, 25)))
    assert capfd.readouterr() == ("", "")


def test_errors_have_their_kinds(model):
    with pytest.raises(moconv.OutputError):
        moconv.convert(model).save(model / "inside")
    model.write_bytes(model.read_bytes().replace(b"Tanh", b"Huh?"))
    with pytest.raises(moconv.UnsupportedError):
        moconv.convert(model)
