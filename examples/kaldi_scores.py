"""Runs a converted Kaldi model on an archive of features, and writes what a decoder reads.

    python kaldi_scores.py final.xml ark:feats.ark ark:scores.ark [scp:ivectors.scp]

It needs openvino and kaldiio. A model that was converted with --streaming is fed in chunks.
"""

import sys

import numpy as np
import openvino as ov
from kaldiio import ReadHelper, WriteHelper

ROWS_IN_A_CHUNK = 17


def streamed(request, settings, frames, others):
    factor = settings["frame_subsampling_factor"].astype(int)
    flush = -len(frames) % factor + settings["flush_frames"].astype(int)
    frames = np.pad(frames, ((0, flush), (0, 0)), mode="edge")
    request.reset_state()
    size = ROWS_IN_A_CHUNK * factor
    rows = [
        request.infer([frames[at : at + size], *others])[0] for at in range(0, len(frames), size)
    ]
    return np.concatenate(rows)[settings["drop_rows"].astype(int) :]


def main(xml, features, scores, ivectors=None):
    core = ov.Core()
    model = core.read_model(xml)
    settings = model.get_rt_info()["kaldi"]
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    request = compiled.create_infer_request()
    ivector_of = dict(ReadHelper(ivectors)) if ivectors else {}
    if len(model.inputs) != 1 + bool(ivectors):
        sys.exit(f"the model takes {[port.any_name for port in model.inputs]}")
    with ReadHelper(features) as utterances, WriteHelper(scores) as write:
        for key, frames in utterances:
            # Of online i-vectors, the last has seen the whole utterance.
            others = [np.atleast_2d(ivector_of[key])[-1:]] if ivectors else []
            if "drop_rows" in settings:
                write(key, streamed(request, settings, frames, others))
            else:
                write(key, request.infer([frames, *others])[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
