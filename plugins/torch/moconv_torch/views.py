"""Which operators share memory with their inputs, or write to them. A file does not say.

The lists follow ATen's schemas, with which a test compares them. They include operators that have
no extractor, so that a write through one is refused rather than lost.
"""

from typing import Any

from moconv.graph import Ints
from moconv_torch.files.archive import is_contiguous

VIEWS = {
    "_autocast_to_full_precision", "_autocast_to_reduced_precision", "_conj", "_fw_primal",
    "_indices", "_make_dual", "_neg_view", "_nested_get_values", "_nested_view_from_buffer",
    "_nested_view_from_jagged", "_reshape_alias", "_sparse_broadcast_to", "_unpack_dual", "_values",
    "adjoint", "alias", "as_strided", "broadcast_to", "ccol_indices", "chunk", "coalesce",
    "col_indices", "conj", "crow_indices", "detach", "diagonal", "dsplit", "expand", "expand_as",
    "hsplit", "imag", "indices", "lift_fresh", "linalg_diagonal", "mH", "mT", "matrix_H",
    "moveaxis", "movedim", "narrow", "numpy_T", "permute", "pin_memory", "positive", "real",
    "resolve_conj", "resolve_neg", "row_indices", "select", "slice", "slice_inverse", "split",
    "split_with_sizes", "squeeze", "swapaxes", "swapdims", "t", "tensor_split", "transpose",
    "unbind", "unflatten", "unfold", "unsqueeze", "values", "view", "view_as", "view_as_complex",
    "view_as_real", "vsplit",
    # These give views, or the input itself, although their schemas do not mark it.
    "_unsafe_view", "alpha_dropout", "cartesian_prod", "conj_physical", "data", "dequantize",
    "dropout", "feature_alpha_dropout", "feature_dropout", "flatten_dense_tensors", "lift",
    "sum_to_size", "to_dense", "unsafe_chunk", "unsafe_split", "unsafe_split_with_sizes",
}  # fmt: skip
VIEWS_OF_EACH = {"atleast_1d", "atleast_2d", "atleast_3d", "broadcast_tensors", "meshgrid"}
"""Each result is a view of the input in the same place."""
RESHAPES = {"flatten", "ravel", "reshape", "reshape_as"}
"""They copy only where the strides allow no view."""
CONVERSIONS = {"contiguous", "to", "type_as"}
"""They give the input itself where it needs no change."""
READ_KEYWORDS = {
    "alibi_slopes", "atol", "attn_mask", "aweights", "bias", "block_table", "found_inf", "fweights",
    "grad_scale", "indices", "lengths", "lr", "offsets", "rtol", "scales", "seqlen_k", "seqused_k",
    "sorter", "spacing", "weight", "zero_points",
}  # fmt: skip
"""Any other tensor that goes only by keyword is written to, as `out` is."""
_KEYWORD = 2


def is_view(kind: str, node: Any, source: Any = None, result: Any = None) -> bool:
    """Whether a node's results share memory with its inputs. It gets the first of each."""
    arguments = {item["name"]: item["arg"] for item in node["inputs"]}
    if kind in RESHAPES:
        return _is_dense(source) == _is_dense(result)
    if kind in CONVERSIONS:
        is_forced = arguments.get("copy") == {"as_bool": True}
        return not is_forced and all(source[key] == result[key] for key in ("dtype", "strides"))
    if kind == "einsum" and len(arguments["tensors"]["as_tensors"]) == 1:
        labels = list(filter(str.isalpha, arguments["equation"]["as_string"].partition("->")[0]))
        diagonals = len(labels) - len(set(labels))
        return len(result["sizes"]) == len(source["sizes"]) - diagonals  # nothing is summed
    return kind in VIEWS or kind in VIEWS_OF_EACH


def has_out_argument(node: Any) -> bool:
    return node["target"].startswith("torch.ops.aten.") and any(
        item.get("kind") == _KEYWORD
        and item["name"] not in READ_KEYWORDS
        and item["arg"].keys() & {"as_tensor", "as_tensors"}
        for item in node["inputs"]
    )


def is_whole(meta: Any) -> bool:
    """Whether a tensor lies in its memory in order, and from the start."""
    return _is_dense(meta) and meta["storage_offset"] == {"as_int": 0}


def _is_dense(meta: Any) -> bool:
    return is_contiguous(example(meta, "sizes"), example(meta, "strides"))


def example(meta: Any, key: str) -> Ints:
    """The sizes or strides that a tensor had for the example input."""
    numbers = (x["as_expr"]["hint"] or {"as_int": -1} if "as_expr" in x else x for x in meta[key])
    return tuple(x["as_int"] for x in numbers)
