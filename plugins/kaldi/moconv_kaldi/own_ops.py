"""The plugin's own ops. Kaldi keeps an image flattened in a row; OpenVINO wants feature maps."""

from math import prod
from typing import Literal, NamedTuple

from moconv.graph import Ints, Shape, Value, op
from moconv.graph.dims import product, same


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


@op(name="kaldi.Convolution")
def Convolution(
    maps: Value,
    weights: Value,
    *,
    places: Ints,
    strides: Ints,
    dilations: Ints = (1, 1),
    padding: Ints = (0, 0),
) -> Shape:
    """The weights are [filter, channel, *kernel].

    The first window starts `padding` cells before the image, which is zero all around.
    """
    same(maps.dims[1], weights.dims[1], "the channels of the input and of the filters")
    return maps.dims[0], weights.dims[0], *places


@op(name="kaldi.Pooling")
def Pooling(
    maps: Value, *, kernel: Ints, strides: Ints, mode: Literal["max", "mean"] = "max"
) -> Shape:
    axes = zip(maps.dims[2:], kernel, strides, strict=True)
    return *maps.dims[:2], *(1 + (size - window) // step for size, window, step in axes)


@op(name="kaldi.ToMaps")
def ToMaps(x: Value, *, image: Image) -> Shape:
    same(x.dims[1], prod(image.sizes), "the input's columns and the cells of its image")
    return x.dims[0], image.channels, *image.extent


@op(name="kaldi.ToRows")
def ToRows(maps: Value) -> Shape:
    """With the channels last."""
    return maps.dims[0], product(maps.dims[1:])


ALL = [Convolution, Pooling, ToMaps, ToRows]
