"""Control flow."""

from collections.abc import Sequence

from moconv.graph import Value, constant
from moconv.lowerings.control import conditional
from moconv.plugin import Body, Extractors
from moconv_torch.extractors.conventions import Sizes

extractor = Extractors(by_name=True)


@extractor("higher_order.cond")
def cond(
    argument_0: Value, argument_1: Body, argument_2: Body, argument_3: Sizes = ()
) -> Sequence[Value]:
    operands = [x if isinstance(x, Value) else constant(x) for x in argument_3]
    return conditional(argument_0, operands, argument_1, argument_2)
