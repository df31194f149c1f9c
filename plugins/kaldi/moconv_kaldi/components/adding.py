"""Adds a component of nnet2 or nnet3. What it reads of other frames is spelled as descriptors."""

from collections.abc import Container, Iterable

from moconv import ConversionError
from moconv_kaldi.components.widths import splice_context, widths
from moconv_kaldi.limits import MOST_FRAMES, at_most
from moconv_kaldi.network import Component, Network

_CONTEXT = ("context", "left_context", "right_context")


def add_component(network: Network, component: Component, x: str) -> str:
    type, fields = component
    taken, width = widths(component)
    network.check_width(x, taken)
    inputs, fields = [x], fields.without("dim", "input_dim")
    match type:
        case "CompositeComponent":
            for inner in fields["components"]:
                x = add_component(network, inner, x)
            inputs, fields = [x], fields.without("components")
        case "ConstantComponent" | "DropoutMaskComponent":
            inputs = []  # the descriptor is a formality, and may name the node itself
        case "TdnnComponent":
            inputs = [network.append(_frames(network, x, fields["time_offsets"]))]
            fields = fields.without("time_offsets")
        case "TimeHeightConvolutionComponent":
            times = sorted({time for time, _ in fields["offsets"]})
            required = fields["required_time_offsets"]
            if not required or not set(required) <= set(times):
                raise ConversionError("its required time offsets are not some of its offsets")
            inputs = [network.append(_frames(network, x, times, required))]
            fields = fields.without("required_time_offsets")
        case "RestrictedAttentionComponent":
            keys = [
                f"num_{side}_inputs{end}" for end in ("", "_required") for side in ("left", "right")
            ]
            stride = fields["time_stride"]
            left, right, left_required, right_required = (fields[key] * stride for key in keys)
            at_most(max(left, right), MOST_FRAMES, "its context")
            window = range(-left, right + 1, stride)
            inputs = [x, *_frames(network, x, window, range(-left_required, right_required + 1))]
            fields = fields.without("time_stride", *keys)
        case "SpliceMaxComponent":
            inputs = _frames(network, x, splice_context(fields))
            fields = fields.without(*_CONTEXT)
        case "SpliceComponent":
            context, kept = splice_context(fields), fields.get("const_component_dim", 0)
            if kept >= taken or not context:
                raise ConversionError("it splices nothing")
            inputs = _frames(network, network.columns(x, 0, taken - kept) if kept else x, context)
            if kept:
                inputs += _frames(network, network.columns(x, taken - kept, kept), [min(context)])
            inputs = [network.append(inputs)]
            fields = fields.without("const_component_dim", *_CONTEXT)
    return network.add(type, inputs, width, **fields)


def _frames(
    network: Network, x: str, offsets: Iterable[int], required: Container[int] | None = None
) -> list[str]:
    return [
        network.offset(
            x if required is None or at in required else network.apply("IfDefined", x), at
        )
        for at in offsets
    ]
