"""Runs the real Kaldi, and converted models in the ways that the manual describes."""

import re
import shutil
import subprocess
from pathlib import Path

import kaldiio
import numpy as np
import pytest

import moconv
from moconv.testing import new_request, read
from tests.support.runtime import REGISTRY

_INSTALLED = Path(__file__).parents[2] / "build" / "kaldi" / "bin"


def program(name):
    return shutil.which(name, path=_INSTALLED) or shutil.which(name)


needs_kaldi = pytest.mark.skipif(not program("nnet3-compute"), reason="run `make kaldi` first")


class KaldiError(Exception):
    pass


def kaldi(name, *arguments):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, timeout=600)
    if done.returncode:
        raise KaldiError(done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace")


def as_text(array):
    rows = [" ".join(f"{x:.7g}" for x in row) for row in np.atleast_2d(array)]
    return f"[ {rows[0]} ]" if np.ndim(array) == 1 else "[\n" + "\n".join(rows) + " ]"


def nnet3(folder, config, seed=0):
    """final.raw and its text, final.txt, with what `nnet3-init` leaves plain as if trained."""
    random = np.random.default_rng(seed)

    def trained(match):
        return f"{match[1]} {as_text(random.uniform(0.5, 1.5, len(match[2].split())))}"

    source, text, binary = folder / "config", folder / "final.txt", folder / "final.raw"
    source.write_text(config)
    kaldi("nnet3-init", "--binary=false", f"--srand={seed}", source, text)
    model = re.sub(r"<Count> 0 (?=<StatsMean>)", "<Count> 100 ", text.read_text())
    text.write_text(
        re.sub(r"(<Stats(?:Mean|Var)>|<Scales>|<Offsets>) +\[([^],]*)\]", trained, model)
    )
    kaldi("nnet3-copy", text, binary)
    return binary


def forward(name, model, utterances, *options, ivector=None):
    """What one of Kaldi's programs gives for each utterance."""
    features, results = model.with_name("features.ark"), model.with_name("results.ark")
    keyed = {f"u{at}": frames for at, frames in enumerate(utterances)}
    kaldiio.save_ark(str(features), keyed)
    if ivector is not None:
        kaldiio.save_ark(str(model.with_name("ivectors.ark")), dict.fromkeys(keyed, ivector[0]))
        options += (f"--ivectors=ark:{model.with_name('ivectors.ark')}",)
    kaldi(name, *options, model, f"ark:{features}", f"ark:{results}")
    with results.open("rb") as file:
        return [np.atleast_2d(result) for _, result in kaldiio.load_ark(file)]


def nnet3_compute(model, utterances, *options, factor=1, ivector=None):
    """In one chunk, since Kaldi restarts recurrences at each."""
    options += ("--use-gpu=no", "--frames-per-chunk=5000", f"--frame-subsampling-factor={factor}")
    return forward("nnet3-compute", model, utterances, *options, ivector=ivector)


def with_transitions(folder, pdfs, chain=False):
    """The monophone system gmm.mdl, with its tree: one phone for each pdf, or pair of them."""
    phones = " ".join(map(str, range(1, pdfs // (1 + chain) + 1)))
    classes = "<ForwardPdfClass> 0 <SelfLoopPdfClass> 1" if chain else "<PdfClass> 0"
    (folder / "topo").write_text(
        f"<Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones> "
        f"<State> 0 {classes} <Transition> 0 0.5 <Transition> 1 0.5 </State> "
        "<State> 1 </State> </TopologyEntry> </Topology>"
    )
    kaldi("gmm-init-mono", folder / "topo", 2, folder / "gmm.mdl", folder / "tree")
    kaldi("copy-transition-model", folder / "gmm.mdl", folder / "transitions.mdl")
    return folder / "transitions.mdl"


class Converted:
    """A model, compiled once."""

    def __init__(self, path, ivector=None, **options):
        self.model = moconv.convert(path, registry=REGISTRY, **options)
        self.ir = read(self.model)
        self.request = new_request(self.ir)
        names = [port.name for port in self.model.inputs]
        self._features = names[0]
        self._fixed = {"ivector": ivector} if "ivector" in names else {}

    def __call__(self, frames, **states):
        return self.request.infer({self._features: frames, **self._fixed, **states})[0]

    def setting(self, name):
        return self.ir.get_rt_info(["kaldi", name]).astype(int)

    def stream(self, frames, rows_per_chunk, call=None):
        """`rows_per_chunk` is an iterator of chunk sizes."""
        factor = self.setting("frame_subsampling_factor")
        flush = -len(frames) % factor + self.setting("flush_frames")
        frames, results = np.pad(frames, ((0, flush), (0, 0)), mode="edge"), []
        self.request.reset_state()
        while len(frames):
            chunk, frames = np.split(frames, [next(rows_per_chunk) * factor])
            results.append((call or self)(chunk))
            assert len(results[-1]) == len(chunk) // factor
        return np.concatenate(results)[self.setting("drop_rows") :]
