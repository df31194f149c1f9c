"""A long run: python -m tests.support.random_graphs torch --seed 1 --count 1000"""

import sys
from collections import Counter

import click

import tests.conftest  # noqa: F401  (it sets up the frameworks)
from tests.support.random_graphs.campaign import findings
from tests.support.random_graphs.spellings import FRAMEWORKS
from tests.support.random_graphs.trial import FAULTS, MODES, OUTCOMES


@click.command()
@click.argument("frameworks", nargs=-1, type=click.Choice(FRAMEWORKS))
@click.option("--seed", default=0, help="The first one.")
@click.option("--count", default=100, help="How many programs, for each framework.")
@click.option("--mode", "modes", multiple=True, type=click.Choice(MODES), default=MODES)
@click.option("--shrink/--no-shrink", default=True)
def main(frameworks, seed, count, modes, shrink):
    """Prints each refusal and fault. The status is 1 if there is a fault."""
    has_fault = False
    for framework in frameworks or FRAMEWORKS:
        counts = Counter()
        for finding in findings(framework, range(seed, seed + count), modes, shrink):
            counts[finding.verdict.outcome] += 1
            if finding.verdict.detail:
                print(finding, flush=True)
        print(f"{framework}:", ", ".join(f"{counts[x]} {x}" for x in OUTCOMES), flush=True)
        has_fault |= any(counts[x] for x in FAULTS)
    sys.exit(has_fault)


if __name__ == "__main__":
    main()
