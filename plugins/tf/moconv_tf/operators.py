"""What reading has to know of TensorFlow's operators, whose definitions no file holds."""

from collections.abc import Mapping
from typing import Any

from moconv_tf.files.tensors import COMPLEX_PARTS

_BATCH_NORM = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"
_BLOCK_LSTM = "i cs f o ci co h"
OUTPUT_NAMES = {
    operator: names.split()
    for operator, names in {
        "BlockLSTM": _BLOCK_LSTM,
        "BlockLSTMV2": _BLOCK_LSTM,
        "CTCGreedyDecoder": "decoded_indices decoded_values decoded_shape log_probability",
        "CombinedNonMaxSuppression": "nmsed_boxes nmsed_scores nmsed_classes valid_detections",
        "FusedBatchNorm": _BATCH_NORM,
        "FusedBatchNormV2": _BATCH_NORM,
        "FusedBatchNormV3": _BATCH_NORM,
        "LSTMBlockCell": _BLOCK_LSTM,
        "ListDiff": "out idx",
        "MaxPoolWithArgmax": "output argmax",
        "Merge": "output value_index",
        "NonMaxSuppressionV4": "selected_indices valid_outputs",
        "NonMaxSuppressionV5": "selected_indices selected_scores valid_outputs",
        "Switch": "output_false output_true",
        "TensorArrayV3": "handle flow",
        "TensorListConcatV2": "tensor lengths",
        "TensorArrayConcatV3": "value lengths",
        "TopK": "values indices",
        "TopKV2": "values indices",
    }.items()
}
"""Of the supported operators that have several. A function names an output, not its number."""

_ONLY_COMPLEX = ("Angle", "Complex", "ComplexAbs", "Conj", "Imag", "Real")
"""A SavedModel leaves out their type, which is complex by default."""
CALLS = ("PartitionedCall", "StatefulPartitionedCall")
VARIABLES = ("VarHandleOp", "Variable", "VariableV2")

HINTS = frozenset(
    """
    N Tin alg bad_indices_policy clear_after_read config config_proto container executor_type
    grad_a grad_b grad_x grad_y identical_element_shapes message output_shapes parallel_iterations
    shared_name swap_memory tensor_array_name use_cudnn_on_gpu validate_indices
    """.split()  # noqa: SIM905
)
"""Attributes that change no result."""
RESULT_TYPES = (
    "DstT",
    "Targmax",
    "Tout",
    "dtype",
    "element_dtype",
    "index_type",
    "out_idx",
    "out_type",
    "output_type",
)
"""The other types only repeat those of the inputs."""


def output_count(operator: str, attributes: Mapping[str, Any], inputs: int) -> int:
    if operator in ("IdentityN", "ShapeN"):
        return inputs
    count = attributes.get("num_split" if operator != "Unpack" else "num")
    return count if isinstance(count, int) else len(OUTPUT_NAMES.get(operator, "1"))


def on_complex(operator: str, stored: Mapping[str, Any]) -> str:
    """The name of an operator that takes or gives complex tensors, which are pairs of reals."""
    if operator == "Cast":
        ends = [key for key in ("SrcT", "DstT") if set(stored[key].type) & COMPLEX_PARTS.keys()]
        return {"SrcT": "Cast from complex", "DstT": "Cast to complex"}.get("".join(ends), operator)
    return operator if "FFT" in operator or operator in _ONLY_COMPLEX else f"complex {operator}"


def changes_a_variable(operator: str) -> bool:
    prefixes = ("Assign", "Apply", "SparseApply", "CountUpTo")
    is_of_resource = operator.startswith("Resource") and not operator.startswith("ResourceGather")
    scatters = ("ScatterAdd", "ScatterSub", "ScatterUpdate", "ScatterNdAdd", "ScatterNdUpdate")
    return is_of_resource or operator.startswith(prefixes) or operator in scatters


def is_upkeep(operator: str) -> bool:
    """Saving, initializing, training and reporting, none of which makes an output of the model."""
    marks = ("Save", "Restore", "Summary", "Initialize", "MergeV2Checkpoints", "NoOp", "Assert")
    return changes_a_variable(operator) or any(mark in operator for mark in marks)
