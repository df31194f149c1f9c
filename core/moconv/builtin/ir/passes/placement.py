"""The two groups of passes for the runtime. Name another pass only where one feeds the other.

Modules are taken in alphabetical order. Where that breaks a constraint the schedule has to import
networkx, which a test forbids, so keep a pass that feeds another in its module or an earlier one.
"""

from collections.abc import Sequence

from moconv.plugin import Placement


def expansion(
    after: Sequence[str] = (), before: Sequence[str] = (), once: bool = False
) -> Placement:
    """For a pass that spells an op in other ops, which the guards then see like any others."""
    return _placed(["target-lowered", *after], ["target-expanded", *before], once)


def guard(after: Sequence[str] = (), before: Sequence[str] = (), once: bool = False) -> Placement:
    """For a pass that has to see the ops that the expansions have built, too."""
    return _placed(["target-expanded", *after], ["target-fixed", *before], once)


def _placed(after: Sequence[str], before: Sequence[str], once: bool) -> Placement:
    return Placement(target="ir", run_after=after, run_before=before, once=once)
