"""Random nnet3 networks against `nnet3-compute`, whole and streamed."""

from itertools import cycle

import pytest
from hypothesis import settings

from moconv import ConversionError
from moconv.testing import assert_close, normal
from tests.support.kaldi import Converted, KaldiError, needs_kaldi, nnet3, nnet3_compute
from tests.support.nnet3_random import RandomConfig

pytestmark = needs_kaldi

_IN_A_BATCH = 20
_BATCHES = settings().max_examples // 10


def check(folder, seed):
    """Returns how far the comparison got."""
    config = RandomConfig(seed)
    factor, lengths = config.pick(1, 1, 2, 3, 3), (1, config.count(2, 9), config.count(20, 45))
    utterances = [normal(frames, config.widths["input"]) for frames in lengths]
    ivector = normal(1, 3) if "ivector" in config.widths else None
    model = nnet3(folder, config.text, seed)
    try:
        expected = nnet3_compute(model, utterances, factor=factor, ivector=ivector)
    except KaldiError:  # Kaldi underrates the context of some Switches and Failovers
        return "unusable"

    whole = Converted(
        model.with_suffix(config.pick(".raw", ".txt")), ivector, frame_subsampling_factor=factor
    )
    for frames, want in zip(utterances, expected, strict=True):
        assert_close(whole(frames), want)
    try:
        chunked = Converted(model, ivector, frame_subsampling_factor=factor, streaming=True)
    except ConversionError as error:
        assert "cannot stream" in str(error)
        return "whole"
    for frames, want in zip(utterances, expected, strict=True):
        assert_close(chunked.stream(frames, cycle([1, 5, 2])), want)
    return "streamed"


@pytest.mark.parametrize("batch", range(_BATCHES))
def test_random_networks(batch, tmp_path, subtests):
    outcomes = []
    for seed in range(batch * _IN_A_BATCH, (batch + 1) * _IN_A_BATCH):
        with subtests.test(seed=seed):
            outcomes.append(check(tmp_path, seed))
    assert outcomes.count("unusable") <= _IN_A_BATCH // 3
    assert "streamed" in outcomes
