"""Control flow."""

from collections.abc import Sequence

from moconv.graph import Value
from moconv.lowerings.control import conditional
from moconv.plugin import Body, Extractors

extractor = Extractors()


@extractor("If")
def if_(condition: Value, *, then_branch: Body, else_branch: Body) -> Sequence[Value]:
    return conditional(condition, then_branch.captured, then_branch, else_branch)
