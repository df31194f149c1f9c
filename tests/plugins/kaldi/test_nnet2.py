"""nnet2 against `nnet-compute`."""

from itertools import cycle

import numpy as np
import pytest

from moconv.testing import assert_close, normal
from tests.support.kaldi import Converted, as_text, forward, kaldi, needs_kaldi

pytestmark = needs_kaldi

CONFIGS = {
    "p-norm": """
        SpliceComponent input-dim=8 context=-2:0:1 const-component-dim=2
        AffineComponentPreconditionedOnline input-dim=20 output-dim=12 rank-in=2 rank-out=2
        PnormComponent input-dim=12 output-dim=4 p=2
        NormalizeComponent dim=4
        SpliceComponent input-dim=4 left-context=1 right-context=2
        AffineComponentPreconditioned input-dim=16 output-dim=8
        SoftmaxComponent dim=8
        SumGroupComponent sizes=3:1:3:1""",
    "convolutions": """
        SpliceComponent input-dim=8 left-context=1 right-context=1
        Convolutional1dComponent input-dim=24 output-dim=18 patch-dim=3 patch-step=1 patch-stride=8
        RectifiedLinearComponent dim=18
        MaxpoolingComponent input-dim=18 output-dim=9 pool-size=2 pool-stride=3
        Convolutional1dComponent input-dim=9 output-dim=8 patch-dim=2 patch-step=1 patch-stride=3 \
            appended-conv=true
        PermuteComponent dim=8
        BlockAffineComponent input-dim=8 output-dim=6 num-blocks=2
        MaxoutComponent input-dim=6 output-dim=2""",
    "cosines": """
        DctComponent dim=8 dct-dim=4 reorder=true
        DctComponent dim=8 dct-dim=4 reorder=false dct-keep-dim=3
        DctComponent dim=6 dct-dim=3 reorder=true dct-keep-dim=2
        AffineComponent input-dim=4 output-dim=6
        SpliceMaxComponent dim=6 context=-1:0:2
        SoftHingeComponent dim=6
        PnormComponent input-dim=6 output-dim=3 p=3""",
    "elementwise": """
        FixedLinearComponent matrix={matrix}
        FixedBiasComponent bias={vector}
        PowerComponent dim=8 power=1.5
        FixedScaleComponent scales={vector}
        TanhComponent dim=8
        DropoutComponent dim=8 dropout-proportion=0.5 dropout-scale=1
        ScaleComponent dim=8 scale=60
        LogSoftmaxComponent dim=8""",
}


@pytest.mark.parametrize("name", CONFIGS)
def test_a_network(name, tmp_path):
    config, text, binary, matrix, vector = (tmp_path / name for name in "ctbmv")
    matrix.write_text(as_text(normal(8, 8)))
    vector.write_text(as_text(normal(8)))
    lines = CONFIGS[name].format(matrix=matrix, vector=vector).strip().splitlines()
    config.write_text("\n".join(" ".join(line.split()) for line in lines))
    kaldi("nnet-init", "--binary=false", config, text)
    kaldi("raw-nnet-copy", text, binary)
    utterances = [np.hstack([normal(n, 6), np.ones((n, 2), np.float32)]) for n in (1, 2, 23)]
    expected = forward("nnet-compute", binary, utterances)
    whole, of_text = Converted(binary), Converted(text)
    chunked = Converted(binary, streaming=True, frame_subsampling_factor=2)
    for frames, want in zip(utterances, expected, strict=True):
        assert_close(whole(frames), want)
        assert_close(of_text(frames), want)
        assert_close(chunked.stream(frames, cycle([1, 4])), want[::2])
