"""Exports a live module. Only here and in `examples` is torch imported, as its user has done."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from traceback import extract_tb
from typing import Any

import sympy
import torch
from torch.fx.experimental import _config as tracing
from torch.utils._sympy.printers import PythonPrinter

from moconv import ConversionError
from moconv.source import Port
from moconv_torch.aliases import operator_of
from moconv_torch.examples import Example, example_for
from moconv_torch.extractors import ALL
from moconv_torch.files.archive import LIVE_GUARDS
from moconv_torch.pairs import COMPLEX
from moconv_torch.places import is_own_code


def export(
    model: object,
    folder: Path,
    inputs: Sequence[Port],
    example_input: Any = None,
    dynamic_shapes: Any = None,
) -> Path | None:
    name, guards = getattr(model, "original_name", type(model).__name__), []
    if isinstance(model, torch.nn.Module | torch.jit.ScriptFunction):
        example = example_for(model, inputs, example_input, dynamic_shapes)
        with _explained(), tracing.patch(backed_size_oblivious=True):
            program = _exported(model, example)
            guards = list(_own_guards(program))
            model = _without_missing_operators(program)
    elif isinstance(model, torch.export.ExportedProgram):
        with _explained():
            model = _without_missing_operators(model)
    else:
        return None
    for stored in (model.state_dict, model.constants):  # a file would lose these flags
        stored |= {
            k: x.resolve_conj().resolve_neg() for k, x in stored.items() if torch.is_tensor(x)
        }
    torch.export.save(
        model, path := folder / f"{name}.pt2", extra_files={LIVE_GUARDS: json.dumps(guards)}
    )
    return path


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        frames = [x for x in extract_tb(error.__traceback__) if is_own_code(x.filename)]
        place = "".join(f"\n  at {x.filename}:{x.lineno}: {x.line}" for x in frames[-1:])
        raise ConversionError(
            f"PyTorch cannot trace it: {cause}{place}",
            advice="Check example_input. Write a branch on a tensor's values as torch.cond.",
        ) from error


def _exported(module: Any, example: Example) -> Any:
    if isinstance(module, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        from torch._export.converter import TS2EPConverter

        return TS2EPConverter(module, example.arguments, example.keywords).convert()
    with (
        module.register_forward_hook(lambda module, given, result: _plain(result)),
        _OpenLinspace(),
    ):
        return torch.export.export(module, *example[:2], dynamic_shapes=example.dynamic_shapes)


class _OpenLinspace(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """ATen's linspace takes a fixed count, and so would fix the size that it comes from."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = dict(zip(("start", "end", "steps"), args, strict=False)) | (kwargs or {})
        if function is torch.linspace and isinstance(steps := given["steps"], torch.SymInt):
            dtype = given.get("dtype") or torch.get_default_dtype()
            if dtype.is_floating_point and "out" not in given:
                shares = torch.arange(steps) / torch.sym_max(steps - 1, 1)
                return (given["start"] * (1 - shares) + given["end"] * shares).to(dtype)
        return function(*args, **(kwargs or {}))


def _plain(result: Any) -> Any:
    """Outputs in dicts and lists, since PyTorch saves no other class unless it is registered."""
    if isinstance(result, Mapping):
        return {str(key): _plain(x) for key, x in result.items()}
    if is_dataclass(result):
        return _plain({field.name: getattr(result, field.name) for field in fields(result)})
    if names := getattr(result, "_fields", None) or getattr(result, "__match_args__", None):
        return _plain({name: getattr(result, name) for name in names})
    if hasattr(result, "__iter__") and not isinstance(result, torch.Tensor | str):
        return list(map(_plain, result))  # a cache of keys and values too
    return result


def _own_guards(program: Any) -> Iterator[str]:
    """What the module's own code has asked of sizes. In a file, PyTorch's questions look alike."""
    sizes = {
        f"L['{node.name}'].size()[{axis}]": size.node
        for node in program.graph.find_nodes(op="placeholder")
        for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ()))
        if isinstance(size, torch.SymInt)
    }
    terms = {size.expr: sympy.Symbol(term, integer=True) for term, size in sizes.items()}
    for environment in {size.shape_env for size in sizes.values()}:
        for guard in environment.guards:
            frame, condition = guard.sloc.framework_loc, environment.replace(guard.expr)
            is_on_inputs = condition.free_symbols and condition.free_symbols <= terms.keys()
            if is_on_inputs and is_own_code(getattr(frame, "filename", str(frame))):
                with sympy.evaluate(False):
                    text = PythonPrinter().doprint(condition.xreplace(terms))
                yield text


def _without_missing_operators(program: Any) -> Any:
    """PyTorch rewrites those in terms of others. The rest stay whole, and so run faster."""
    known = {extractor.operator.removeprefix(COMPLEX) for extractor in ALL}

    def is_missing(target: Any) -> bool:
        return operator_of(str(target)).name not in known

    graphs = (
        x.graph for x in program.graph_module.modules() if isinstance(x, torch.fx.GraphModule)
    )
    used = {
        x.target
        for graph in graphs
        for x in graph.nodes
        if isinstance(x.target, torch._ops.OpOverload)
    }
    writes_out = any(argument.is_out for x in used for argument in x._schema.arguments)
    if not writes_out and not any(is_missing(x) for x in used if x._schema.returns):
        return program
    table = torch.export.default_decompositions()
    return program.run_decompositions({x: f for x, f in table.items() if is_missing(x)})
