"""An nnet2 file: components in a row."""

from moconv.errors import within
from moconv_kaldi.components.adding import add_component
from moconv_kaldi.components.widths import widths
from moconv_kaldi.files.fields import positive, read_component
from moconv_kaldi.files.stream import Stream
from moconv_kaldi.network import Network


def read(stream: Stream) -> Network:
    """From the number of components on."""
    count = positive(stream)
    stream.expect("<Components>")
    network, x = Network(generation=2), "input"
    for number in range(count):
        with within(f"component {number}"):
            component = read_component(stream)
        with network.defining(f"component{number}", component.type) as name:
            if number == 0:
                network.add_input(x, widths(component)[0])
            x = network.define(name, add_component(network, component, x))
    stream.expect("</Components>")
    stream.expect("</Nnet>")
    network.define("output", x)
    return network
