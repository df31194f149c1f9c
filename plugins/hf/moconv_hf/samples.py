"""What `moconv verify` feeds a language model."""

import numpy as np

from moconv.graph import Array
from moconv_hf.decoder import Decoder

_PROMPT, _PADDING = 300, 7
"""Past 256, where bfloat16 stops counting."""
_STEPS = (1, 1, 1, 3)


def decoding_steps(decoder: Decoder, seed: int) -> list[dict[str, Array]]:
    """Two prompts of random tokens, one padded, and a few steps in which the beams swap."""
    room = (decoder.learned_positions or _PROMPT * 2) - sum(_STEPS)
    prompt, draw = max(min(_PROMPT, room), 1), np.random.default_rng(seed).integers
    mask = np.ones((2, 0), np.int64)
    calls: list[dict[str, Array]] = []
    for count in (prompt, *_STEPS):
        beams = np.array([1, 0] if calls else [0, 1], np.int32)
        mask = np.hstack([mask[beams], np.ones((2, count), np.int64)])
        if not calls:
            mask[1, : min(_PADDING, prompt - 1)] = 0
        calls.append(
            {
                "input_ids": draw(0, decoder.vocabulary, (2, count)),
                "attention_mask": mask,
                "position_ids": np.maximum(mask.cumsum(1) - 1, 0)[:, -count:],
                "beam_idx": beams,
            }
        )
    return calls
