"""The plugin's own ops. Kaldi keeps an image flattened in a row; OpenVINO wants feature maps."""

from math import prod
from typing import Literal, NamedTuple

from moconv import ConversionError
from moconv.graph import Ints, Shape, Value, op
from moconv.graph.dims import product


class Image(NamedTuple):
    """The axes that a row's columns run over, the last one fastest."""

    sizes: Ints
    channel_axis: int = -1

    @property
    def channels(self) -> int:
        return self.sizes[self.channel_axis]

    @property
    def extent(self) -> Ints:
        axis = self.channel_axis % len(self.sizes)
        return self.sizes[:axis] + self.sizes[axis + 1 :]

    def check(self, x: Value) -> None:
        if x.dims[1] != prod(self.sizes):
            raise ConversionError(f"it takes {prod(self.sizes)} columns, but gets {x.dims[1]}")


@op(name="kaldi.Convolution")
def Convolution(
    x: Value,
    weights: Value,
    *,
    image: Image,
    places: Ints,
    strides: Ints,
    dilations: Ints = (1, 1),
    padding: Ints = (0, 0),
) -> Shape:
    """Rows to rows of [*places, filter]. The weights are [filter, channel, *kernel].

    The first window starts `padding` cells before the image, which is zero all around.
    """
    image.check(x)
    return x.dims[0], prod(places) * weights.dims[0]


@op(name="kaldi.Pooling")
def Pooling(
    x: Value, *, image: Image, kernel: Ints, strides: Ints, mode: Literal["max", "mean"] = "max"
) -> Shape:
    """Rows to rows of [*places, channel]."""
    image.check(x)
    axes = zip(image.extent, kernel, strides, strict=True)
    return x.dims[0], image.channels * prod(1 + (size - k) // step for size, k, step in axes)


@op(name="kaldi.ToMaps")
def ToMaps(x: Value, *, image: Image) -> Shape:
    return x.dims[0], image.channels, *image.extent


@op(name="kaldi.ToRows")
def ToRows(maps: Value) -> Shape:
    """With the channels last."""
    return maps.dims[0], product(maps.dims[1:])


OPS = [Convolution, Pooling, ToMaps, ToRows]
