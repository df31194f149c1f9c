"""Joins a prototxt and its caffemodel into a source model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from moconv import ConversionError, UsageError
from moconv.companions import companions, only
from moconv.graph import SourceFile, Tensor, types
from moconv.source import Port, SourceGraph, SourceModel, SourceNode
from moconv_caffe.files.kinds import is_prototxt
from moconv_caffe.files.prototxt import Message, read_prototxt
from moconv_caffe.files.weights import read_blobs
from moconv_caffe.layers import Layer, layers_of, messages, texts


def read(path: Path, input_proto: str | None = None) -> SourceModel:
    files = [SourceFile(found) for found in _find_pair(path, input_proto) if found]
    net = read_prototxt(files[0])
    layers = layers_of(net)
    if not layers:
        raise ConversionError(
            f"{files[0].path.name!r} has no layers", advice="Name the deploy prototxt."
        )
    inputs = _declared_inputs(net)
    for layer in (layer for layer in layers if layer.type == "Input"):
        shapes = layer.attributes.get("shape")
        is_single = not (isinstance(shapes, tuple) and shapes and isinstance(shapes[0], tuple))
        inputs += _ports(layer.tops, [shapes] * len(layer.tops) if is_single else shapes or ())
    layers = [layer for layer in layers if layer.type != "Input"]
    blobs = _shared_out(layers, read_blobs(files[1]) if files[1:] else {})
    return SourceModel(_graph(inputs, layers, blobs), files)


def _find_pair(path: Path, input_proto: str | None) -> tuple[Path, Path | None]:
    if path.suffix.lower() == ".prototxt" or is_prototxt(SourceFile(path).head):
        if input_proto:
            raise UsageError("--input-proto goes with a .caffemodel file, not with a prototxt")
        return path, only(companions(path, ".caffemodel"), path, "Convert the one that you want.")
    if input_proto:
        return Path(input_proto), path
    advice = "Name the deploy prototxt with --input-proto."
    found = companions(path, ".prototxt")
    if proto := only([x for x in found if "deploy" in x.name.lower()] or found, path, advice):
        return proto, path
    raise ConversionError(f"there is no .prototxt file beside it. {advice}")


def _declared_inputs(net: Message) -> list[Port]:
    names, dims = texts(net, "input"), net.get("input_dim", [])
    shapes = [tuple(shape.get("dim", ())) for shape in messages(net, "input_shape")]
    shapes += [tuple(dims[at : at + 4]) for at in range(0, len(dims), 4)]
    return _ports(names, shapes) if shapes else [Port(name, types.f32) for name in names]


def _ports(names: Sequence[str], shapes: Sequence[object]) -> list[Port]:
    ports = []
    for name, shape in zip(names, [*shapes, *[None] * len(names)], strict=False):
        if not (isinstance(shape, tuple) and all(type(x) is int and x >= 0 for x in shape)):
            raise ConversionError(
                f"the input {name!r} has no valid shape", advice="Correct the prototxt."
            )
        ports.append(Port(name, types.f32, shape))
    return ports


def _shared_out(
    layers: Sequence[Layer], stored: dict[str, tuple[Tensor, ...]]
) -> list[tuple[Tensor, ...]]:
    """Each layer's blobs. Of those that share one, the last that the file holds counts."""
    by_name = {
        name: blob
        for layer in layers
        for name, blob in zip(layer.shared, stored.get(layer.name, ()), strict=False)
        if name
    }
    found = []
    for layer in layers:
        own = dict(enumerate(stored.get(layer.name, ())))
        own |= {at: by_name[name] for at, name in enumerate(layer.shared) if name in by_name}
        found.append(tuple(own[at] for at in range(len(own)) if at in own))
    return found


def _graph(
    inputs: Sequence[Port], layers: Sequence[Layer], blobs: Sequence[tuple[Tensor, ...]]
) -> SourceGraph:
    """A blob's last value has its name, unless an input has. Others add `#` and their layer's."""
    writes_left = Counter(top for layer in layers for top in layer.tops)
    current = {port.name: port.name for port in inputs}
    taken, nodes, unread = set(current), [], dict[str, str]()
    for at, (layer, own) in enumerate(zip(layers, blobs, strict=True)):
        bottoms = [
            current.get(name, f"{name} (not yet written)" if name in writes_left else name)
            for name in layer.bottoms
        ]
        for name in layer.bottoms:
            unread.pop(name, None)
        for top in layer.tops:
            writes_left[top] -= 1
            choices = [top] * (not writes_left[top]) + [f"{top}#{layer.name}", f"{top}#{at}"]
            taken.add(name := next((x for x in choices if x not in taken), choices[-1]))
            current[top] = unread[top] = name
        attributes = layer.attributes | ({"blobs": own} if own else {})
        nodes.append(
            SourceNode(
                layer.name, layer.type, bottoms, [current[x] for x in layer.tops], attributes
            )
        )
    return SourceGraph(nodes, inputs, list(unread.values()), {})
