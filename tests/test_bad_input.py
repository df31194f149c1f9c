"""What every frontend does with files that are damaged, and with ordinary ones in odd places."""

import gzip
import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.command import moconv_command

ROOT = Path(__file__).parents[1]


def convert(sample, output):
    return moconv_command("convert", sample.model, *sample.arguments, "-o", output, "-n", "net")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refusal(sample, output):
    """The message, once it is clear that earlier output is whole and nothing else is left."""
    before = contents(output)
    result = convert(sample, output)
    assert result.status and not result.out and result.err.count("Error: ") == 1, result
    assert contents(output) == before
    return result.err


@pytest.fixture
def output(sample, tmp_path):
    assert convert(sample, tmp_path / "ir").status == 0
    return tmp_path / "ir"


def packed(kind):
    stream = io.BytesIO()
    if kind == "ZIP":
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("net", "weights")
    else:
        with tarfile.open(fileobj=stream, mode="w") as archive:
            archive.addfile(tarfile.TarInfo("net"))
    return gzip.compress(stream.getvalue()) if kind == "gzip" else stream.getvalue()


STAND_INS = {
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "web page": b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "empty": b"",
    **{f"{kind} archive": packed(kind) for kind in ("ZIP", "tar", "gzip")},
}


def test_something_else_in_place_of_the_model(sample, output):
    for words, data in STAND_INS.items():
        sample.file.write_bytes(data)
        assert words in refusal(sample, output)


def test_a_companion_that_is_missing_or_wrong(sample, output):
    if sample.companion is None:
        pytest.skip("it is a single file")
    for words in ("Git LFS", "web page"):
        sample.companion.write_bytes(STAND_INS[words])
        assert words in refusal(sample, output)
    sample.companion.write_bytes(b"something else")
    assert sample.companion.name in refusal(sample, output)
    sample.companion.unlink()
    assert sample.companion.suffix in refusal(sample, output)


def test_a_download_cut_anywhere(sample, output, kind):
    for file in filter(None, (sample.file, sample.companion)):
        data, whole = file.read_bytes(), contents(output)
        for length in range(1, len(data), len(data) // 40):
            file.write_bytes(data[:length])
            # A cut that loses only what follows the graph does no harm.
            if convert(sample, output).status or contents(output) != whole:
                refusal(sample, output)
        file.write_bytes(data)


def test_the_output_never_replaces_the_source(sample, output):
    for suffix in (".xml", ".bin"):
        (output / f"net{suffix}").unlink()
        (output / f"net{suffix}").symlink_to(sample.companion or sample.file)
        assert "part of the source model" in refusal(sample, output)


def test_seeded_mutations(sample):
    count = settings().max_examples * 3
    command = ["-m", "tests.support.mutation", str(count), "0", sample.model, *sample.arguments]
    done = subprocess.run([sys.executable, *command], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " converted" in done.stdout and " refused" in done.stdout


def test_odd_paths_in_an_ascii_locale(sample, output, tmp_path):
    moved = sample.moved(sample.model.parent.rename(tmp_path / "mö dèl 模型"))
    for path in (moved.model.parent, *moved.model.parent.rglob("*")):
        path.chmod(0o555)
    locale = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    destination = tmp_path / "néw" / "föl der"
    command = [
        "-m",
        "moconv",
        "convert",
        moved.model,
        *moved.arguments,
        "-o",
        destination,
        "-n",
        "net",
    ]
    subprocess.run([sys.executable, *command], env=os.environ | locale, check=True)
    assert contents(destination) == contents(output)


def test_upper_case_and_crlf(sample, output, tmp_path):
    if (data := sample.file.read_bytes()).isascii():
        sample.file.write_bytes(data.replace(b"\n", b"\r\n"))
    if sample.model.is_file():
        upper = sample.model.with_suffix(sample.model.suffix.upper())
        sample = sample._replace(model=sample.model.rename(upper))
    assert convert(sample, tmp_path / "again").status == 0
    assert contents(tmp_path / "again") == contents(output)


def test_the_links_of_a_model_cache(sample, output, tmp_path):
    (blobs := tmp_path / "blobs").mkdir()
    for at, path in enumerate([x for x in sample.model.parent.rglob("*") if x.is_file()]):
        path.symlink_to(os.path.relpath(shutil.move(path, blobs / f"{at:040x}"), path.parent))
    assert convert(sample, tmp_path / "again").status == 0
    assert contents(tmp_path / "again") == contents(output)


@pytest.mark.parametrize("moves_folder", [False, True])
def test_a_link_may_not_lead_out_of_the_models_folder(moves_folder, sample, output, tmp_path):
    if sample.companion is None or (moves_folder and sample.companion.parent == sample.file.parent):
        pytest.skip("it has no such file")
    link = sample.companion.parent if moves_folder else sample.companion
    (inner := sample.file.parent / "inner").mkdir()
    link.symlink_to(link.rename(inner / "target"))
    assert convert(sample, output).status == 0
    (inner / "target").symlink_to((inner / "target").rename(tmp_path / "private"))
    assert "outside the model's folder" in refusal(sample, output)
