"""A sequence that is left after extraction has no form."""

from moconv import ConversionError
from moconv.graph import Node
from moconv.plugin import op_replacement
from moconv_onnx.own_ops import Held


@op_replacement("onnx.refuse-sequences", Held, run_before=["lowered"])
def refuse_sequences(node: Node) -> None:
    raise ConversionError(
        "a sequence or an empty optional is used where OpenVINO needs a tensor",
        advice="Choose tensors as the outputs, with --output.",
    )
