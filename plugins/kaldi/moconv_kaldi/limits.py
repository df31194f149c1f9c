"""Sizes beyond which a model is refused, far above those of any recipe."""

from moconv import ConversionError

MOST_COLUMNS = 10_000_000
MOST_FRAMES = 100_000
"""For an offset, and for the whole context."""
LONGEST_PERIOD = 1_000
"""For Round, Switch and statistics together, and for the subsampling factor."""
MOST_NODES = 1_000_000
DEEPEST_NESTING = 100


def at_most(count: float, limit: int, what: str) -> None:
    if abs(count) > limit:
        raise ConversionError(f"{what} is {count:,}, and moconv's limit is {limit:,}")
