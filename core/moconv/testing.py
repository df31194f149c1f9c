"""For plugins' tests: build a graph, run a pass, and compare structure and numbers in OpenVINO."""

import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import openvino

from moconv.api import convert
from moconv.builtin.ir.runner import EXACT
from moconv.conversion.model import Model
from moconv.conversion.passes import Passes
from moconv.graph import Array, ElementType, Graph, Range, Value, dump, types
from moconv.graph.dims import bounds
from moconv.registry import Registry
from moconv.rewriting.options import Options
from moconv.rewriting.replacements import Replacement

Feed: TypeAlias = Mapping[str, Array] | Sequence[Array]
_core = cache(openvino.Core)
_installed = cache(Registry)


def normal(*shape: int, seed: int = 0) -> Array:
    """Random float32 numbers, the same for the same arguments."""
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def tensor(name: str, *shape: int | Range | None, type: ElementType = types.f32) -> Value:
    """A graph's input. None is a size that is not known."""
    return Value(type, tuple(Range() if dim is None else dim for dim in shape), name)


def graph_of(inputs: Sequence[Value], outputs: Value | Sequence[Value]) -> Graph:
    """Its outputs are y0, y1 and so on."""
    outputs = [outputs] if isinstance(outputs, Value) else outputs
    return Graph(inputs, outputs, [f"y{at}" for at in range(len(outputs))])


def model_of(
    inputs: Sequence[Value],
    outputs: Value | Sequence[Value],
    framework: str = "",
    registry: Registry | None = None,
    skip_pass: Sequence[str] = (),
) -> Model:
    """A graph as a model, after the passes for a framework."""
    passes = Passes(registry := registry or _installed(), framework, skip_pass)
    return Model(passes.run(graph_of(inputs, outputs), None, Options()), registry, passes)


def op_counts(graph: Graph) -> Counter[str]:
    return Counter(node.op.name for body in graph.with_bodies() for node in body.nodes)


def read(model: Model, compress_to_fp16: bool | None = None) -> Any:
    """The model as OpenVINO reads it from the saved files."""
    with tempfile.TemporaryDirectory() as folder:
        xml, weights, *_ = model.save(folder, compress_to_fp16=compress_to_fp16)
        return _core().read_model(xml.read_bytes(), weights.read_bytes())


def new_request(ir: Any) -> Any:
    return _core().compile_model(ir, "CPU", EXACT).create_infer_request()


def run(ir: Any, feed: Feed) -> list[Array]:
    return list(new_request(ir).infer(feed).to_tuple())


def reshaped(ir: Any, feed: Mapping[str, Array]) -> Any:
    ir = ir.clone()
    ir.reshape({name: list(x.shape) for name, x in feed.items()})
    return ir


def computed(build: Callable[..., Value], *arrays: Array, dynamic: bool = False) -> Array:
    """What the runtime gives for the ops that a function builds."""
    inputs = [
        tensor(f"x{at}", *([None] * x.ndim if dynamic else x.shape), type=types.type_of(x))
        for at, x in enumerate(arrays)
    ]
    return run(read(model_of(inputs, build(*inputs))), list(arrays))[0]


def assert_close(got: Array, want: Array, tolerance: float = 2e-4, least: float = 1e-6) -> None:
    """Floats may err by the tolerance, relative to each value plus their mean size."""
    assert got.dtype == want.dtype, (got.dtype, want.dtype)
    assert got.shape == want.shape, (got.shape, want.shape)
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    finite = np.abs(want[np.isfinite(want)].astype(np.float64))
    floor = tolerance * (finite.mean() if finite.size else 0) + least
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=floor)


def assert_predicted(model: Model, results: Sequence[Array]) -> None:
    """What inference promised holds for what was computed."""
    for port, result in zip(model.outputs, results, strict=True):
        assert port.type is types.type_of(result), (port, result.dtype)
        for dim, size in zip(port.shape or (), result.shape, strict=True):
            assert bounds(dim)[0] <= size <= bounds(dim)[1], (port, result.shape)


def assert_same_structure(got: Graph, want: Graph) -> None:
    assert dump(got) == dump(want), f"\n{dump(got)}\nis not\n{dump(want)}"


def check_pass(
    replacement: Replacement,
    graph: Graph,
    feed: Feed,
    framework: str = "",
    registry: Registry | None = None,
) -> Graph:
    """Run one pass, check that the numbers stay the same, and return what it has made.

    Both graphs go through the framework's other passes before they are run.
    """
    rewritten, registry = replacement.apply(graph), registry or _installed()
    names = [entry.name for entry in Passes(registry, framework).schedule]
    skipped = [replacement.name] * (replacement.name in names)
    before, after = (
        run(read(model_of(x.inputs, x.outputs, framework, registry, skipped)), feed)
        for x in (graph, rewritten)
    )
    for got, want in zip(after, before, strict=True):
        assert_close(got, want)
    return rewritten


def check_conversion(
    model: str | PathLike[str] | Model,
    feed: Feed,
    expected: Mapping[str, Array] | Sequence[Array],
    tolerance: float = 2e-4,
    **options: Any,
) -> Model:
    """Convert a file with these options, and compare its outputs, by name or in order."""
    converted = model if isinstance(model, Model) else convert(model, **options)
    results = run(read(converted), feed)
    assert_predicted(converted, results)
    names = [port.name for port in converted.outputs]
    wanted = expected if isinstance(expected, Mapping) else dict(zip(names, expected, strict=True))
    assert set(wanted) == set(names), names
    for name, got in zip(names, results, strict=True):
        try:
            assert_close(got, wanted[name], tolerance)
        except AssertionError as error:
            error.add_note(f"in the output {name!r}")
            raise
    return converted
