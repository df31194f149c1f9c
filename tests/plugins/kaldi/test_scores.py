"""--counts and --remove-output-softmax, and decoding what the example writes."""

import runpy
from pathlib import Path

import kaldiio
import numpy as np
import pytest

import moconv
from moconv import ConversionError
from moconv.testing import assert_close, normal
from tests.support import nnet1_text
from tests.support.command import moconv_command
from tests.support.kaldi import (
    Converted,
    as_text,
    forward,
    kaldi,
    needs_kaldi,
    nnet3,
    nnet3_compute,
    with_transitions,
)
from tests.support.nnet3_recipes import Config

pytestmark = needs_kaldi

EXAMPLE = Path(__file__).parents[3] / "examples" / "kaldi_scores.py"
FRAMES = normal(40, 8)


def counts_file(folder, counts):
    (folder / "counts").write_text(as_text(counts))
    return folder / "counts"


@pytest.mark.parametrize("remove", [False, True])
def test_counts_are_nnet_forwards(remove, tmp_path):
    model, counts = tmp_path / "final.nnet", counts_file(tmp_path, [5, 0, 700.5, 31])
    model.write_text(
        nnet1_text.network(nnet1_text.affine(8, 4), nnet1_text.component("Softmax", 4, 4))
    )
    options = (
        f"--class-frame-counts={counts}",
        "--no-softmax=true" if remove else "--apply-log=true",
    )
    (want,) = forward("nnet-forward", model, [FRAMES], *options)
    got = Converted(model, counts=counts, remove_output_softmax=remove)(FRAMES)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)  # the unseen class is at -1.8e19


@pytest.fixture
def system(tmp_path):
    """An nnet3 acoustic model with priors and a label delay."""
    config = Config(8, 4)
    x = config.affine(config.tdnn("input", 16, (-2, 0, 2), ivector=True), 6, name="logits")
    raw = nnet3(tmp_path, config.output(f"Offset({config.same('LogSoftmax', x)}, 2)"))
    kaldi("nnet3-am-init", with_transitions(tmp_path, 6), raw, tmp_path / "plain.mdl")
    counts = counts_file(tmp_path, [50, 80, 70, 31, 90, 64])
    kaldi("nnet3-am-adjust-priors", tmp_path / "plain.mdl", counts, tmp_path / "final.mdl")
    return tmp_path / "final.mdl"


@pytest.mark.parametrize("counts", ["", "counts"])
def test_priors_are_nnet3_computes(counts, system):
    (want,) = nnet3_compute(system, [FRAMES], "--use-priors=true", ivector=normal(1, 4))
    converted = Converted(system, normal(1, 4), counts=counts and system.with_name(counts))
    assert_close(converted(FRAMES), want)


def test_the_log_softmax_is_removed_behind_a_label_delay(system):
    got = Converted(system, normal(1, 4), remove_output_softmax=True)(FRAMES)
    assert_close(got[:-2], Converted(system, normal(1, 4), output="logits")(FRAMES)[2:])


def test_nnet2_priors_follow_the_logarithm_of_summed_probabilities(tmp_path):
    (tmp_path / "config").write_text(
        "AffineComponent input-dim=8 output-dim=7\nSoftmaxComponent dim=7\n"
        "SumGroupComponent sizes=3:2:2"
    )
    raw, model, counts = tmp_path / "raw", tmp_path / "final.mdl", np.array([5, 80, 15], np.float32)
    kaldi("nnet-init", tmp_path / "config", raw)
    kaldi("nnet-am-init", with_transitions(tmp_path, 3), raw, model)
    kaldi("nnet-adjust-priors", model, counts_file(tmp_path, counts), model)
    (logs,) = forward("nnet-am-compute", model, [FRAMES], "--apply-log=true")
    assert_close(Converted(model, counts="")(FRAMES), logs - np.log(counts / 100))
    with pytest.raises(ConversionError, match="summed in groups"):
        moconv.convert(model, remove_output_softmax=True)


def test_what_is_needless_is_noted(system):
    plain = system.with_name("plain.mdl")
    options = "--output", "logits", "--counts", "", "--remove-output-softmax"
    out = moconv_command("convert", plain, "-o", system.parent, *options).out
    assert "no softmax to remove" in out
    assert "nothing is subtracted" in out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[ 1 2 3 ]", "3 priors, but 'output' has 6"),
        ("[ 1 2 3 4 5 -6 ]", "not negative"),
        ("[ 1 2 3 4 5 six ]", "the counts 'counts': .*malformed"),
        (None, "No such file.*counts"),
    ],
)
def test_bad_counts(text, words, system):
    counts = system.with_name("counts")
    counts.write_text(text) if text else counts.unlink()
    with pytest.raises(ConversionError, match=words):
        moconv.convert(system, counts=counts)


def test_a_raw_network_has_no_priors(system):
    with pytest.raises(ConversionError, match="holds no priors"):
        moconv.convert(system.with_name("final.raw"), counts="")


@pytest.mark.parametrize("options", [[], ["--streaming"]])
def test_the_examples_scores_decode_as_kaldis_own(options, system, monkeypatch):
    monkeypatch.chdir(system.parent)
    kaldiio.save_ark("feats.ark", {"a": 5 * FRAMES, "b": 5 * normal(23, 8)})
    kaldiio.save_ark("ivectors.ark", {"a": normal(4), "b": -normal(4)})
    # Any phone may follow any other, and each is a word.
    Path("graph.txt").write_text(
        "".join(f"0 0 {2 * word} {word}\n" for word in range(1, 7)) + "0\n"
    )
    kaldi("fstcompile", "graph.txt", "HCLG.fst")

    assert moconv_command("convert", system, "--counts", "", *options).status == 0
    runpy.run_path(EXAMPLE)["main"](
        "final.xml", "ark:feats.ark", "ark:scores.ark", "ark:ivectors.ark"
    )
    scale, ends = "--acoustic-scale=9", ("ark:/dev/null", "ark,t:-")
    ours = kaldi("latgen-faster-mapped", scale, system, "HCLG.fst", "ark:scores.ark", *ends)
    ivectors = "--ivectors=ark:ivectors.ark"
    assert ours == kaldi(
        "nnet3-latgen-faster", scale, ivectors, system, "HCLG.fst", "ark:feats.ark", *ends
    )
    assert len(ours.split()) == 2 + 40 + 23
    assert len(set(ours.split())) > 4
