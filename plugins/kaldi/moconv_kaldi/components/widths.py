"""The numbers of columns that a component of nnet2 or nnet3 takes and gives."""

from collections.abc import Sequence
from math import prod

from moconv import ConversionError
from moconv_kaldi.network import Component, Fields


def widths(component: Component) -> tuple[int, int]:
    """0 where the component does not say."""
    type, f = component
    match type:
        case "CompositeComponent":
            return widths(f["components"][0])[0], widths(f["components"][-1])[1]
        case "LinearComponent" | "FixedLinearComponent":
            rows, columns = f["params" if type == "LinearComponent" else "cu_matrix"].shape
            return columns, rows
        case "RepeatedAffineComponent" | "NaturalGradientRepeatedAffineComponent":
            rows, columns = f["linear_params"].shape
            return columns * f["num_repeats"], rows * f["num_repeats"]
        case "TdnnComponent":
            rows, columns = f["linear_params"].shape
            return blocks(columns, len(f["time_offsets"]), "the weights' columns"), rows
        case "TimeHeightConvolutionComponent":
            return f["height_in"] * f["num_filters_in"], f["height_out"] * f["num_filters_out"]
        case "ConvolutionComponent":
            places = prod(_places(f, axis, "filt_{}_dim", "filt_{}_step") for axis in "xy")
            return _volume(f), places * f["filter_params"].shape[0]
        case "MaxpoolingComponent" if "input_x_dim" in f:
            places = prod(_places(f, axis, "pool_{}_size", "pool_{}_step") for axis in "xyz")
            return _volume(f), places
        case "Convolutional1dComponent":
            return patch_widths(f, *f["filter_params"].shape)
        case "LstmNonlinearityComponent":
            cells = f["params"].shape[1]
            return 5 * cells + 3 * f.get("use_dropout", False), 2 * cells
        case "GruNonlinearityComponent":
            cells, recurrent = f["cell_dim"], f["recurrent_dim"]
            return 3 * cells + recurrent * (1 if recurrent == cells else 2), 2 * cells
        case "OutputGruNonlinearityComponent":
            return 3 * f["cell_dim"], 2 * f["cell_dim"]
        case "RestrictedAttentionComponent":
            taps, heads = f["num_left_inputs"] + 1 + f["num_right_inputs"], f["num_heads"]
            taken = 2 * f["key_dim"] + f["value_dim"] + taps
            return heads * taken, heads * (f["value_dim"] + taps * f["output_context"])
        case "StatisticsExtractionComponent":
            return f["input_dim"], 1 + f["input_dim"] * (1 + f["include_varinance"])
        case "StatisticsPoolingComponent":
            return f["input_dim"], f["input_dim"] - 1 + f["num_log_count_features"]
        case "NormalizeComponent":
            width = f.get("input_dim") or f["dim"]
            count = blocks(width, f.get("block_dim", width), "its columns")
            return width, width + count * f.get("add_log_stddev", False)
        case "SpliceComponent":
            kept = f.get("const_component_dim", 0)
            return f["input_dim"], (f["input_dim"] - kept) * len(splice_context(f)) + kept
        case "DctComponent":
            count = blocks(f["dim"], f["dct_dim"], "its columns")
            return f["dim"], count * f.get("dct_keep_dim", f["dct_dim"])
        case "SumGroupComponent":
            return sum(f["sizes"]), len(f["sizes"])
        case "PermuteComponent":
            return (len(f.get("reorder") or f["column_map"]),) * 2
        case "ConstantComponent" | "ConstantFunctionComponent":
            return f.get("input_dim", 0), f["output"].shape[0]
    return _stated_widths(f)


def _stated_widths(f: Fields) -> tuple[int, int]:
    if "dim" in f:
        return f["dim"], f["dim"]
    if "linear_params" in f:
        rows, columns = f["linear_params"].shape
        return columns * f.get("num_blocks", 1), rows
    for name in ("scales", "bias", "offsets", "params"):
        if name in f:
            return f[name].shape[-1], f[name].shape[0]
    return f.get("input_dim", 0), f.get("output_dim", 0)


def blocks(total: int, size: int, what: str) -> int:
    if size < 1 or total % size:
        raise ConversionError(f"{what}, {total}, are not a multiple of {size}")
    return total // size


def places(size: int, window: int, step: int, names: tuple[str, str, str]) -> int:
    """How often a window fits. Kaldi lets none leave a remainder."""
    if window > size or (size - window) % step:
        raise ConversionError(
            f"<{names[1]}> {window} does not fit into {names[0]} {size} "
            f"in whole steps of <{names[2]}> {step}"
        )
    return 1 + (size - window) // step


def _places(f: Fields, axis: str, window: str, step: str) -> int:
    keys = f"input_{axis}_dim", window.format(axis), step.format(axis)
    tags = [key.title().replace("_", "") for key in keys]
    return places(f[keys[0]], f[keys[1]], f[keys[2]], (f"<{tags[0]}>", tags[1], tags[2]))


def _volume(f: Fields) -> int:
    return prod(f[f"input_{axis}_dim"] for axis in "xyz")


def patch_widths(f: Fields, filters: int, weights: int) -> tuple[int, int]:
    """For the convolutions of nnet1 and nnet2, given the size of their matrix."""
    stride, size = f["patch_stride"], f["patch_dim"]
    patches = places(stride, size, f["patch_step"], ("<PatchStride>", "PatchDim", "PatchStep"))
    if not weights or weights % size:
        raise ConversionError(
            f"a filter has {weights} weights, not a multiple of <PatchDim> {size}"
        )
    return weights // size * stride, patches * filters


def splice_context(f: Fields) -> Sequence[int]:
    context: tuple[int, ...] | None = f.get("context")
    return range(-f["left_context"], f["right_context"] + 1) if context is None else context
