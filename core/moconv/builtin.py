"""The standard ops, the standard passes and the IR writer, as a plugin like any other."""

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
    return [OutputFormat("ir", (".xml", ".bin"), lazy_function("moconv.ir.writer:write"), runner)]


@hookimpl
def infer() -> list[Declaration]:
    from moconv import ops

    return ops.STANDARD


@hookimpl
def replace_op() -> list[Replacement]:
    from moconv.ir import computed_axes, empty_tensors, loops, workarounds
    from moconv.passes import static_shapes

    return [
        static_shapes.fold_shapes,
        *workarounds.ALL,
        *computed_axes.ALL,
        *empty_tensors.ALL,
        *loops.ALL,
        static_shapes.fold_shapes_of_workarounds,
    ]


@hookimpl
def replace_pattern() -> list[Replacement]:
    from moconv.ir import (
        channel_scales,
        compressed_weights,
        division,
        exact_integers,
        quantization,
        tied_weights,
        wide_integers,
    )
    from moconv.passes import interpolations, layout, matmuls, transposes

    return [
        transposes.merge_transposes,
        layout.cancel_transposes,
        matmuls.transposed_operands,
        matmuls.transposed_products,
        interpolations.merge_interpolations,
        wide_integers.refuse_wide_constants,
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
