"""An nnet3 file: a line of text for each node, and then the components that the nodes name."""

import re
from collections.abc import Mapping

from moconv import ConversionError
from moconv.errors import within
from moconv_kaldi.components.adding import add_component
from moconv_kaldi.components.widths import widths
from moconv_kaldi.files.descriptors import add_descriptor
from moconv_kaldi.files.fields import not_negative, read_component
from moconv_kaldi.files.stream import Stream
from moconv_kaldi.limits import MOST_COLUMNS, at_most
from moconv_kaldi.network import Component, Network

_KEYS = {
    "input-node": {"name", "dim"},
    "component-node": {"name", "component", "input"},
    "dim-range-node": {"name", "input-node", "dim-offset", "dim"},
    "output-node": {"name", "input"},
}


def read(stream: Stream) -> Network:
    """From the first node on."""
    text = stream.until(rb"<NumComponents>\s").decode(errors="replace")
    lines = [_line(line) for line in re.sub(r"#[^\r\n]*", "", text).splitlines() if line.strip()]
    components = {}
    for _ in range(not_negative(stream)):
        stream.expect("<ComponentName>")
        name = stream.token()
        with within(f"component {name!r}"):
            components[name] = read_component(stream)
    stream.expect("</Nnet3>")

    network = Network(generation=3)
    # A node may read later ones, so all sizes come first.
    for kind, values in lines:
        with network.defining(values["name"], kind) as name:
            if name in network.widths:
                raise ConversionError("another node has the same name")
            network.widths[name] = _width(kind, values, components)
    for kind, values in lines:
        component = components.get(values.get("component", ""))
        with network.defining(values["name"], component.type if component else kind) as name:
            if kind == "input-node":
                network.add_input(name, network.widths[name])
            elif kind == "dim-range-node":
                x, first = network.named(values["input-node"]), _size(values, "dim-offset", 0)
                network.define(name, network.columns(x, first, network.widths[name]))
            else:
                x = add_descriptor(network, values["input"])
                network.define(name, add_component(network, component, x) if component else x)
    network.outputs = [values["name"] for kind, values in lines if kind == "output-node"]
    return network


def _line(line: str) -> tuple[str, dict[str, str]]:
    """A value may hold spaces, and so runs up to the next key."""
    kind, *rest = (part.strip() for part in re.split(r"\s([\w-]+)=", line))
    values = dict(zip(rest[::2], rest[1::2], strict=True))
    values.pop("objective", None)  # what training minimized
    if values.keys() != _KEYS.get(kind) or not re.fullmatch(r"[\w.-]+", values["name"]):
        raise ConversionError(f"the line {line.strip()[:200]!r} does not describe a node")
    return kind, values


def _width(kind: str, values: Mapping[str, str], components: Mapping[str, Component]) -> int:
    if kind != "component-node":
        return _size(values, "dim", 1) if "dim" in values else 0
    if values["component"] not in components:
        raise ConversionError(f"the file holds no component {values['component']!r}")
    return widths(components[values["component"]])[1]


def _size(values: Mapping[str, str], key: str, least: int) -> int:
    if not re.fullmatch("[0-9]{1,10}", values[key]) or int(values[key]) < least:
        raise ConversionError(f"{key} is {values[key]!r}, but must be {least} or more")
    at_most(int(values[key]), MOST_COLUMNS, key)
    return int(values[key])
