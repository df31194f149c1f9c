"""What this plugin gives the core. Every command imports this module, so it stays light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from moconv import hookimpl
from moconv.formats import OutputFormat, Runner, lazy_function

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Replacement


@hookimpl
def output_formats() -> list[OutputFormat]:
    script = Path(__file__).parent / "ir" / "runner.py"
    runner = Runner("OpenVINO", script, 'Run: pip install ".[verify]"')
    return [
        OutputFormat(
            "ir", (".xml", ".bin"), lazy_function("moconv.builtin.ir.writer:write"), runner
        )
    ]


@hookimpl
def infer() -> list[Declaration]:
    from moconv import ops

    return ops.STANDARD


@hookimpl
def replace_op() -> list[Replacement]:
    from moconv.builtin.ir.passes import axes, empty_tensors, infinities, integers, kernels, loops
    from moconv.builtin.passes import static_shapes

    return [
        static_shapes.fold_shapes,
        kernels.one_channel_convolution,
        kernels.lrn_bias,
        integers.narrow_integers,
        kernels.empty_boxes,
        kernels.computed_repeats,
        infinities.infinite_divisors,
        infinities.infinite_extremes,
        kernels.vector_products,
        axes.added_axes,
        kernels.batched_gathers,
        axes.logical_axes,
        axes.computed_axes,
        empty_tensors.empty_broadcasts,
        empty_tensors.empty_results,
        empty_tensors.deep_crops,
        loops.loop_input_views,
        loops.idle_loops,
        loops.body_results,
        static_shapes.fold_shapes_of_workarounds,
    ]


@hookimpl
def replace_pattern() -> list[Replacement]:
    from moconv.builtin.ir.passes import (
        channel_scales,
        compressed_weights,
        division,
        exact_integers,
        integers,
        quantization,
        tied_weights,
    )
    from moconv.builtin.passes import interpolations, layout, matmuls, transposes

    return [
        transposes.merge_transposes,
        layout.cancel_transposes,
        matmuls.transposed_operands,
        matmuls.transposed_products,
        interpolations.merge_interpolations,
        integers.refuse_wide_constants,
        exact_integers.exact_integers,
        division.round_quotients,
        quantization.fake_quantize,
        quantization.dequantize,
        quantization.quantize_in_floats,
        quantization.quantize,
        compressed_weights.compressed_weights,
        exact_integers.integer_reductions,
        channel_scales.channel_scales,
        tied_weights.tied_weights,
    ]
