"""Runs a program in PyTorch for `moconv verify`. PyTorch unpickles parts of the file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    facts: dict[str, Any],
) -> dict[str, Any]:
    with model.open("rb") as file:
        program = torch.export.load(file)
    stored, values = {**program.state_dict, **program.constants}, {}
    for spec in program.graph_signature.input_specs:
        values[spec.arg.name] = stored.get(spec.target, getattr(spec.arg, "value", None))
    fed = {name: torch.from_numpy(x.copy()) for name, x in inputs.items()}
    results = {}

    class Recorder(torch.fx.Interpreter):  # type: ignore[misc]
        def run_node(self, node: Any) -> Any:
            if node.name in fed:
                is_complex = torch.is_tensor(x := node.meta.get("val")) and x.is_complex()
                return torch.view_as_complex(fed[node.name]) if is_complex else fed[node.name]
            value = values[node.name] if node.op == "placeholder" else super().run_node(node)
            if node.name in outputs and isinstance(value, torch.Tensor):
                results[node.name] = _array(value)  # later nodes may write to it
            return value

    with torch.no_grad():
        returned = Recorder(program.graph_module).run()
    specs = program.graph_signature.output_specs
    own = [
        x for at, x in enumerate(returned) if specs[at].kind.name == "USER_OUTPUT" and x is not None
    ]
    return results | dict(zip(facts["returns"], map(_array, own), strict=True))


def _array(x: Any) -> Any:
    x = torch.as_tensor(x).detach().resolve_conj().resolve_neg()
    return (x.float() if x.dtype is torch.bfloat16 else x).numpy().copy()
