"""The plugin's own op. The IR has it as a layer, so nothing replaces it."""

from moconv.graph import Shape, Value, op
from moconv.graph.dims import as_size
from moconv.ops.checks import of_rank


@op(opset="opset8", alike=slice(None), fixed={"normalized": True})
def DetectionOutput(
    deltas: Value,
    scores: Value,
    priors: Value,
    *,
    background_label_id: int,
    clip_after_nms: bool,
    code_type: str,
    confidence_threshold: float,
    keep_top_k: int,
    nms_threshold: float,
    share_location: bool,
    top_k: int,
    variance_encoded_in_target: bool,
) -> Shape:
    """Rows of image, label, score and box. An image of -1 marks the end."""
    of_rank(priors, 3, "the priors")
    of_rank(deltas, 2, "the locations")
    return (1, 1, as_size(of_rank(scores, 2, "the confidences")[0] * keep_top_k), 7)


ALL = [DetectionOutput]
