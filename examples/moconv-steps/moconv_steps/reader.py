"""Turns the file into plain records. Cutting, ordering and error messages are the core's work."""

from pathlib import Path

from moconv import ConversionError
from moconv.graph import Range, SourceFile, types
from moconv.source import Port, SourceGraph, SourceModel, SourceNode


def read(path: Path) -> SourceModel:
    nodes, tensor = [], "input"
    try:
        (_, width), *steps = filter(None, map(str.split, path.read_text("utf-8").splitlines()))
        source = Port(tensor, types.f32, (Range(name="batch"), int(width)))
        for at, (operator, *words) in enumerate(steps, 1):
            attributes = {"numbers": tuple(map(float, words))} if words else {}
            nodes.append(SourceNode("", operator, [tensor], [tensor := f"step{at}"], attributes))
    except ValueError as error:
        raise ConversionError(f"a line is malformed ({error}). Correct the file.") from error
    return SourceModel(SourceGraph(nodes, [source], [tensor], {}), [SourceFile(path)])
