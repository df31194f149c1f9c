"""Draws a program. For a framework, it depends on its seed alone."""

from tests.support.random_graphs.draft import Draft, Misfit
from tests.support.random_graphs.motifs import CHANNELS, MOTIFS, write
from tests.support.random_graphs.program import FLOAT, INTEGER, Program, fixed

FEWEST_OPERATORS, MOST_OPERATORS = 5, 25
_SHARE_OF_WRITES = 8


def generate(seed, spelling):
    draft = Draft(seed, spelling.CHANNELS_LAST)
    motifs = MOTIFS | ({write: _SHARE_OF_WRITES} if "write" in spelling.OPERATORS else {})
    _add_inputs(draft)
    wanted = draft.randint(FEWEST_OPERATORS, MOST_OPERATORS)
    while len(_operators(draft)) < wanted:
        (motif,), before = draft.choices(list(motifs), list(motifs.values())), len(draft.steps)
        try:
            motif(draft)
            if len(_operators(draft)) > MOST_OPERATORS:
                raise Misfit
        except Misfit:
            del draft.steps[before:]
    return Program(seed, tuple(draft.steps), _outputs(draft)).pruned()


def _operators(draft):
    return [step for step in draft.steps if step.kind not in ("input", "constant")]


def _add_inputs(draft):
    """Images, volumes or sequences. One open axis becomes long, and the batch becomes 1."""
    batch = draft.choice((fixed(1), fixed(2), (2, 1, 2), (3, 1, 1)))
    count = draft.choice((1, 1, 2, 2, 2, 2, 3))
    long = draft.randint(257, 700 if count > 1 else 2500)
    spatial = [(draft.randint(8, 14), draft.randint(3, 7), long)]
    for _ in range(count - 1):
        short = draft.randint(5, 9), draft.randint(3, 7), draft.randint(4, 7 if count > 2 else 12)
        spatial.append(short if draft.chance(0.7) else fixed(short[2]))
    draft.shuffle(spatial)
    for at in range(draft.choice((1, 1, 2))):
        type = INTEGER if at and draft.chance(0.4) else FLOAT
        channels = draft.choice(CHANNELS if count < 3 else (1, 2))
        try:
            draft.add("input", type=type, dims=draft.image_dims(batch, channels, spatial))
        except Misfit:
            draft.add("input", type=type, dims=draft.image_dims(batch, 1, spatial))


def _outputs(draft):
    """Each result that nothing reads, and some that something does."""
    read = {name for step in draft.steps if step.type for name in step.operands}
    results = [step.name for step in _operators(draft) if step.type]
    return tuple(name for name in results if name not in read or draft.chance(0.08))
