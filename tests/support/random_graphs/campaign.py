"""Tries the programs of a range of seeds."""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from tests.support.random_graphs.generator import generate
from tests.support.random_graphs.program import Program
from tests.support.random_graphs.runtimes import Worker
from tests.support.random_graphs.shrinking import shrunk
from tests.support.random_graphs.spellings import spelling_of
from tests.support.random_graphs.trial import FAULTS, MODES, Trial, Verdict, worst


class Finding(NamedTuple):
    """A program's worst verdict, and the modes that have it. A faulty program is shrunk."""

    framework: str
    program: Program
    modes: list
    verdict: Verdict

    def __str__(self):
        outcome, detail = self.verdict
        title = f"{outcome}: {self.framework} seed {self.program.seed} ({', '.join(self.modes)})"
        listing = [indent(str(self.program), "    ")] if outcome in FAULTS else []
        return "\n".join([f"{title}: {detail}", *listing])


def findings(framework, seeds, modes=MODES, shrink=True):
    """One for each seed."""
    spelling = spelling_of(framework)
    with closing(Worker()) as worker:

        def verdicts(program, modes):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    trial = Trial(program, spelling, worker, Path(folder))
                except Exception as error:
                    return dict.fromkeys(modes, Verdict("invalid", repr(error)[:300]))
                return {mode: trial.verdict(mode) for mode in modes}

        for seed in seeds:
            found = verdicts(program := generate(seed, spelling), modes)
            verdict = worst(found.values())
            alike = [mode for mode in modes if found[mode].outcome == verdict.outcome]
            if shrink and verdict.outcome in FAULTS:
                program, verdict = _shrunk(program, verdict, partial(verdicts, modes=alike[:1]))
            yield Finding(framework, program, alike, verdict)


def _shrunk(program, verdict, verdicts):
    failures = [verdict]

    def fails(candidate):
        (found,) = verdicts(candidate).values()
        if is_alike := found.outcome == verdict.outcome:
            failures.append(found)
        return is_alike

    return shrunk(program, fails), failures[-1]
