"""Fits the user's request to a model's inputs and outputs, and builds the ops for it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from moconv import ops
from moconv.conversion.preprocessing.layouts import Relayout, spelled
from moconv.conversion.preprocessing.request import Item, Named, Request
from moconv.errors import UsageError, suggestion
from moconv.graph import Array, Dims, Floats, Value, constant
from moconv.graph.dims import may_equal, replaced
from moconv.graph.values import claim
from moconv.lowerings.basics import cast, transpose
from moconv.source import Port
from moconv.source.cutting import Part


class Steps(NamedTuple):
    """What is done to an input once it has the model's layout, in this order."""

    reversed_axis: int | None = None
    mean: Array | None = None
    scale: Array | None = None


class Edges:
    def __init__(self, request: Request, part: Part) -> None:
        self.part = part
        self._names = [port.name for port in part.inputs if port.name not in part.states]
        main = [port for port in part.inputs if port.name not in part.model.side_inputs]
        main = [port for port in main if port.name not in part.states]
        sources, targets = (
            self._by_name(layouts, "a layout", main, part.plan.outputs)
            for layouts in request.layouts
        )
        self.relayouts = {
            name: Relayout(sources.get(name, layout), layout)
            for name, layout in (sources | targets).items()
        }
        for port in part.inputs:
            if port.name in self.relayouts:
                self._fit_layout(port.name, len(_dims(port)))
        self.ports = [self._batched(x, request.batch) if x in main else x for x in part.inputs]

        real = [port for port in main if self._is_real(port)] or main
        means = self._by_name(request.means, "--mean-values", main, for_all=real)
        scales = self._by_name(request.scales, "--scale-values", main, for_all=real)
        self.steps = {
            port.name: Steps(
                self._colour_axis(port) if request.reverses_channels and port in main else None,
                self._laid_out(means.get(port.name), port),
                self._laid_out(scales.get(port.name), port),
            )
            for port in part.inputs
        }
        if request.reverses_channels and all(x.reversed_axis is None for x in self.steps.values()):
            raise UsageError(
                "--reverse-input-channels found no image with 3 channels. "
                "Give its shape with --input, or its axes with --layout."
            )

    @property
    def layouts(self) -> dict[str, str]:
        return {name: spelled(relayout.target) for name, relayout in self.relayouts.items()}

    def enter(self) -> tuple[list[Value], dict[str, Value]]:
        """The graph's inputs, and what the source model gets for each."""
        inputs, values = [], {}
        for name, type, shape in self.ports:
            assert type is not None
            if (relayout := self.relayouts.get(name)) and shape is not None:
                shape = tuple(shape[axis] for axis in relayout.order())
            inputs.append(x := Value(type, shape, name))
            x = cast(x, self.part.types[name])
            x = transpose(x, relayout.reversed().order()) if relayout else x
            axis, mean, scale = self.steps[name]
            x = x if axis is None else ops.Gather(x, [2, 1, 0], axis)
            x = x if mean is None else x - constant(mean, x.type)
            values[name] = x if scale is None else x / constant(scale, x.type)
            claim([values[name]], f"{name}/preprocessing")
        return inputs, values

    def arrays_for_source(self, given: Mapping[str, Array]) -> dict[str, Array]:
        """What `enter` computes, in numpy, so that a verification can check it."""
        arrays = {name: value.array("a fixed value") for name, value in self.part.frozen.items()}
        for name, x in given.items():
            if name in self.relayouts:
                x = x.transpose(np.argsort(self.relayouts[name].order()))
            axis, mean, scale = self.steps[name]
            x = x if axis is None else np.flip(x, axis)
            x = x if mean is None else x - mean
            arrays[name] = np.asarray(
                x if scale is None else x / scale, self.part.types[name].numpy
            )
        return arrays

    def leave(self, results: Sequence[Value]) -> list[Value]:
        outputs = []
        for name, y in zip(self.part.plan.outputs, results, strict=True):
            if name in self.relayouts:
                y = transpose(y, self._fit_layout(name, y.rank).order())
                claim([y], f"{name}/layout")
            outputs.append(y)
        return outputs

    def _by_name(
        self,
        given: Named[Item],
        what: str,
        inputs: Sequence[Port],
        outputs: Sequence[str] = (),
        for_all: Sequence[Port] = (),
    ) -> dict[str, Item]:
        """Values without names go to the inputs in order, or a single one to `for_all`."""
        names = [self.part.loaded.tensor_name(name) for name, _ in given if name]
        if not names and len(given) == 1 and for_all:
            return {port.name: given[0][1] for port in for_all}
        if given and not names and len(given) == len(inputs):
            names = [port.name for port in inputs]
        if len(set(names)) != len(given):
            listed = ", ".join(repr(port.name) for port in inputs)
            raise UsageError(
                f"{what} needs one name for each value, or a value for each of {listed}"
            )
        for name in names:
            if name not in (known := [*self._names, *outputs]):
                hint = suggestion(name, known) or f" Choose from {', '.join(map(repr, known))}."
                raise UsageError(f"{what} is given for {name!r}, which is no port for it.{hint}")
        return {name: value for name, (_, value) in zip(names, given, strict=True)}

    def _fit_layout(self, name: str, rank: int) -> Relayout:
        self.relayouts[name] = self.relayouts[name].for_rank(rank, name)
        return self.relayouts[name]

    def _named_axis(self, port: Port, *names: str) -> int | None:
        layout = self.relayouts[port.name].source if port.name in self.relayouts else ()
        return next((axis for axis, name in enumerate(layout) if name in names), None)

    def _batched(self, port: Port, batch: int | None) -> Port:
        if batch is None or not (dims := _dims(port)):
            return port
        if not 0 < batch < 2**31:
            raise UsageError(f"--batch must be at least 1 and fit in 31 bits, not {batch}")
        axis = self._named_axis(port, "N", "BATCH")
        if (
            axis is None
            and port.name in self.relayouts
            and self.relayouts[port.name].source[0] != "?"
        ):
            return port
        if axis is None and isinstance(dims[0], int) and dims[0] not in (1, batch):
            raise UsageError(
                f"the first axis of {port.name!r}, {port.describe()}, may not be its batch. "
                f'Say which is, as in --layout "{port.name}(n...)".'
            )
        return port._replace(shape=replaced(dims, axis or 0, batch))

    def _is_real(self, port: Port) -> bool:
        return self.part.types[port.name].is_float

    def _colour_axis(self, port: Port) -> int | None:
        dims, axis = _dims(port), self._named_axis(port, "C", "CHANNELS")
        if axis is None and len(dims) in (3, 4) and 3 in dims:
            axis = self._channel_axis(port, 3)
        return axis if axis is not None and dims[axis] == 3 else None

    def _channel_axis(self, port: Port, count: int) -> int:
        dims, axis = _dims(port), self._named_axis(port, "C", "CHANNELS")
        if axis is not None and may_equal(dims[axis], count):
            return axis
        fitting = [at for at, dim in enumerate(dims) if dim == count]
        if port.name in self.relayouts or len(fitting) != 1:
            raise UsageError(
                f"cannot tell which axis of {port.name!r}, {port.describe()}, holds {count} "
                f'channels. Give its layout, as in --layout "{port.name}(nchw)".'
            )
        return fitting[0]

    def _laid_out(self, numbers: Floats | None, port: Port) -> Array | None:
        if numbers is None:
            return None
        if not self._is_real(port):
            raise UsageError(
                f"a mean or a scale needs floats, but {port.name!r} is {port.describe()}. "
                "Cut the graph behind its cast with --input."
            )
        if len(numbers) == 1:
            return np.array(numbers[0])
        axis = self._channel_axis(port, len(numbers))
        return np.reshape(numbers, [-1 if at == axis else 1 for at in range(len(_dims(port)))])


def _dims(port: Port) -> Dims:
    if port.shape is None:
        raise UsageError(f'give the shape of {port.name!r}, as in --input "{port.name}[1,3,?,?]"')
    return port.shape
