"""Normalization layers. Their statistics are for training, and are not given."""

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings import normalization
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.basics import cast
from moconv.lowerings.normalization import scale_and_shift
from moconv.plugin import Extractors
from moconv_torch.extractors.conventions import Size, Sizes, refuse_training

extractor = Extractors(by_name=True)


@extractor(
    "aten.batch_norm", "aten.native_batch_norm", "aten._native_batch_norm_legit",
    "aten._native_batch_norm_legit_no_training",
)  # fmt: skip
def batch_norm(
    x: Value,
    eps: float,
    weight: Value | None = None,
    bias: Value | None = None,
    running_mean: Value | None = None,
    running_var: Value | None = None,
    training: bool = False,
    momentum: float = 0.1,
) -> Value:
    if running_mean is None or running_var is None:
        y = normalization.layer_norm(x, [0, *range(2, x.rank)], eps)
        return scale_and_shift(y, weight, bias, axis=1)
    refuse_training(training)
    return normalization.batch_norm(x, weight, bias, running_mean, running_var, eps)


@extractor("aten.instance_norm")
def instance_norm(
    x: Value,
    use_input_stats: bool,
    eps: float,
    weight: Value | None = None,
    bias: Value | None = None,
    running_mean: Value | None = None,
    running_var: Value | None = None,
    momentum: float = 0.1,
) -> Value:
    if use_input_stats:
        y = normalization.layer_norm(x, range(2, x.rank), eps)
        return scale_and_shift(y, weight, bias, axis=1)
    return batch_norm(x, eps, weight, bias, running_mean, running_var)


@extractor("aten.layer_norm", "aten.native_layer_norm")
def layer_norm(
    x: Value,
    normalized_shape: Sizes,
    weight: Value | None = None,
    bias: Value | None = None,
    eps: float = 1e-5,
) -> Value:
    y = normalization.layer_norm(x, range(x.rank - len(normalized_shape), x.rank), eps)
    return scale_and_shift(y, weight, bias)


@extractor("aten.rms_norm")
def rms_norm(
    x: Value, normalized_shape: Sizes, weight: Value | None = None, eps: float | None = None
) -> Value:
    """The default `eps` is the resolution of the type in which it computes."""
    if eps is None:
        eps = 2**-52 if x.type is types.f64 else 2**-23
    y = normalization.rms_norm(at_least_f32(x), range(-len(normalized_shape), 0), eps)
    return scale_and_shift(cast(y, x.type), weight, None)


@extractor("aten.group_norm")
def group_norm(
    x: Value,
    num_groups: int,
    weight: Value | None = None,
    bias: Value | None = None,
    eps: float = 1e-5,
) -> Value:
    return scale_and_shift(normalization.group_norm(x, num_groups, eps), weight, bias, axis=1)


@extractor("aten.native_group_norm")
def native_group_norm(
    x: Value,
    N: Size,
    C: Size,
    HxW: Size,
    group: int,
    eps: float,
    weight: Value | None = None,
    bias: Value | None = None,
) -> Value:
    return group_norm(x, group, weight, bias, eps)


@extractor("aten._weight_norm")
def weight_norm(v: Value, g: Value, dim: int = 0) -> Value:
    """A `dim` of -1 means the whole tensor."""
    return v * (g / ops.ReduceL2(v, [x for x in range(v.rank) if x != dim], keep_dims=True))
