"""`convert`, whose signature defines each option once, for Python and for the command line."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from moconv.conversion.destination import Destination
from moconv.conversion.watcher import Watcher
from moconv.errors import UsageError
from moconv.formats import SaveOptions
from moconv.registry import Registry

if TYPE_CHECKING:
    from moconv.conversion.model import Model

PathOrText: TypeAlias = str | PathLike[str]
Sizes: TypeAlias = Sequence[int | str | None]
Numbers: TypeAlias = str | Sequence[float] | Mapping[str, Sequence[float]]
Layouts: TypeAlias = str | Mapping[str, str]

_FILES, _ENDS, _PREPROCESSING, _PASSES = "Files", "Inputs and outputs", "Preprocessing", "Passes"


class Flag(NamedTuple):
    """How a keyword appears on the command line. A `list` may be given several times."""

    group: str
    help: str
    metavar: str | None = None
    type: type = str
    short: Sequence[str] = ()


def convert(
    model: PathOrText | object = None,
    *,
    input_model: Annotated[
        PathOrText | None, Flag(_FILES, "The same as MODEL.", "PATH", short=["-m", "-w"])
    ] = None,
    saved_model_dir: Annotated[
        PathOrText | None, Flag(_FILES, "The same as MODEL.", "PATH")
    ] = None,
    input_meta_graph: Annotated[
        PathOrText | None, Flag(_FILES, "The same as MODEL.", "PATH")
    ] = None,
    framework: Annotated[
        str | None, Flag(_FILES, "The frontend to use, whatever the file looks like.", "NAME")
    ] = None,
    output_dir: Annotated[
        PathOrText | None, Flag(_FILES, "The folder to write to.", "PATH")
    ] = None,
    output_model: Annotated[
        PathOrText | None, Flag(_FILES, "A folder that exists, or a file's name.", "PATH")
    ] = None,
    model_name: Annotated[
        str | None, Flag(_FILES, "The name of the network and its files.", "NAME", short=["-n"])
    ] = None,
    compress_to_fp16: Annotated[
        bool, Flag(_FILES, "Store weights as float16 where they fit.", type=bool)
    ] = False,
    compress_weights: Annotated[
        str | None, Flag(_FILES, "Store matrices and embeddings as integers.", "int8|int4")
    ] = None,
    group_size: Annotated[
        int | None,
        Flag(_FILES, "Weights that share a scale.  [default: 128 or 64 for int4]", "N", int),
    ] = None,
    float64_as_float32: Annotated[
        bool, Flag(_FILES, "Accept that OpenVINO computes float64 in float32.", type=bool)
    ] = False,
    input: Annotated[
        str | Sequence[str] | Mapping[str, Sizes | None] | None,
        Flag(
            _ENDS,
            'Shapes, types and fixed values, as in "a[1,3,?,1..8]{f32},flag->False". '
            "An inner tensor cuts the graph.",
            "NAME[SHAPE],...",
            list,
        ),
    ] = None,
    output: Annotated[
        str | Sequence[str] | None,
        Flag(_ENDS, "The outputs. An inner tensor cuts the graph.", "NAME,...", list),
    ] = None,
    input_shape: Annotated[
        str | Sizes | Sequence[Sizes] | None,
        Flag(_ENDS, "A shape for each input, in order.", "[SHAPE],..."),
    ] = None,
    batch: Annotated[
        int | None, Flag(_ENDS, "The size of each input's batch axis.", "N", int, ["-b"])
    ] = None,
    freeze_placeholder_with_value: Annotated[
        str | Mapping[str, Any] | None, Flag(_ENDS, "Make inputs constant.", "NAME->VALUE,...")
    ] = None,
    make_stateful: Annotated[
        str | Mapping[str, str] | None,
        Flag(_ENDS, "Keep an output as state, for an input of the next call.", "IN->OUT,...", list),
    ] = None,
    remove_memory: Annotated[
        bool, Flag(_ENDS, "Make the model's state inputs and outputs.", type=bool)
    ] = False,
    static_shape: Annotated[
        bool, Flag(_ENDS, "Fold fixed sizes into constants, which rules out reshaping.", type=bool)
    ] = False,
    reverse_input_channels: Annotated[
        bool, Flag(_PREPROCESSING, "First, turn BGR into RGB or back.", type=bool)
    ] = False,
    mean_values: Annotated[
        Numbers | None, Flag(_PREPROCESSING, "Then subtract these.", "NAME[R,G,B],...")
    ] = None,
    scale_values: Annotated[
        Numbers | None, Flag(_PREPROCESSING, "Then divide by these.", "NAME[R,G,B],...")
    ] = None,
    scale: Annotated[
        float | None, Flag(_PREPROCESSING, "Or divide everything by this.", "X", float, ["-s"])
    ] = None,
    layout: Annotated[
        Layouts | None,
        Flag(_PREPROCESSING, 'Name or reorder axes, as in "x(nhwc->nchw)".', "NAME(LAYOUT),..."),
    ] = None,
    source_layout: Annotated[
        Layouts | None, Flag(_PREPROCESSING, "The layouts that the model has.", "NAME(LAYOUT),...")
    ] = None,
    target_layout: Annotated[
        Layouts | None, Flag(_PREPROCESSING, "The layouts that you want.", "NAME(LAYOUT),...")
    ] = None,
    skip_pass: Annotated[
        str | Sequence[str], Flag(_PASSES, "Leave out a pass; see `moconv passes`.", "NAME", list)
    ] = (),
    plugin: PathOrText | Sequence[PathOrText] = (),
    registry: Registry | None = None,
    watcher: Watcher | None = None,
    **frontend_options: Any,
) -> "Model":
    """Convert a model. Each option takes its flag's text, or the same as plain Python values."""
    # `--help` does without these. numpy goes first, since it loads slowly below nested imports:
    # Python then maps and unmaps a block of its stack a thousand times.
    import numpy  # noqa: F401

    from moconv.conversion import pipeline, preprocessing, states
    from moconv.rewriting.options import Options
    from moconv.source.selection import parse_ends

    given = [x for x in (model, input_model, saved_model_dir, input_meta_graph) if x is not None]
    if len(given) != 1:
        raise UsageError("name one model, as in: moconv convert model.onnx")
    if make_stateful and remove_memory:
        raise UsageError("--remove-memory would undo --make-stateful. Give one of them.")
    saving = SaveOptions(compress_to_fp16, float64_as_float32, compress_weights, group_size)
    job = pipeline.Job(
        given[0],
        framework,
        Options(static_shape, frontend_options, saving.checked()),
        parse_ends(input, input_shape, freeze_placeholder_with_value, output),
        preprocessing.Request(
            batch,
            reverse_input_channels,
            preprocessing.parse_numbers(mean_values, "--mean-values"),
            preprocessing.parse_scales(scale_values, scale),
            preprocessing.parse_layouts(layout, source_layout, target_layout),
        ),
        Destination.of(output_dir, output_model, model_name),
        skip_pass.split(",") if isinstance(skip_pass, str) else skip_pass,
        states.parse_pairs(make_stateful),
        remove_memory,
    )
    return pipeline.run(job, Registry.of(registry, plugin), watcher or Watcher())
