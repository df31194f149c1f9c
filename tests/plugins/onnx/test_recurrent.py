"""RNN, GRU and LSTM in every form, against onnxruntime."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv.testing import normal
from tests.support.onnx_models import Fed, check, convert, one_node

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FUNCTIONS = {
    "Sigmoid": (), "Tanh": (), "Relu": (), "Softsign": (), "Softplus": (), "LeakyRelu": (0.3,),
    "Elu": (0.7,), "HardSigmoid": (0.3, 0.4), "ScaledTanh": (0.8, 1.5), "Affine": (0.2, 0.1),
}  # fmt: skip
BOUNDED = ("Tanh", "Softsign", "HardSigmoid", "ScaledTanh")


def layer(operator, direction, lengths, peepholes=False, batch=3, time=5, **attributes):
    count, rows = 1 + (direction == "bidirectional"), GATES[operator] * 4
    operands = [
        normal(time, batch, 2),
        *(normal(count, *shape) / 2 for shape in ((rows, 2), (rows, 4), (2 * rows,))),
        Fed(np.int32([time, 0, 2, 1][:batch]).clip(0, time)) if lengths else None,
        *(Fed(normal(count, batch, 4, seed=at)) for at in range(1 + (operator == "LSTM"))),
        *[normal(count, 12)] * peepholes,
    ]
    outputs = 2 + (operator == "LSTM")
    return one_node(
        operator, *operands, outputs=outputs, hidden_size=4, direction=direction, **attributes
    )


@given(
    st.data(),
    st.sampled_from(list(GATES)),
    st.sampled_from(["forward", "reverse", "bidirectional"]),
)
def test_any_layer_at_two_sizes(data, operator, direction):
    def sometimes():
        return data.draw(st.integers(0, 2)) == 2

    attributes = {"dynamic": ["x0", "x4", "x5", "x6"] * sometimes()}
    if sometimes():
        count = {"RNN": 1, "GRU": 2, "LSTM": 3}[operator] * (1 + (direction == "bidirectional"))
        names = [data.draw(st.sampled_from(list(FUNCTIONS))) for _ in range(count)]
        if operator == "RNN":  # onnxruntime's RNN wants an alpha and a beta even if it needs none
            names = [name if not FUNCTIONS[name] else "Relu" for name in names]
        else:  # with an unbounded gate, the state explodes
            step = GATES[operator] - 1
            names[::step] = [name if name in BOUNDED else "Sigmoid" for name in names[::step]]
        attributes["activations"] = names
        for at, key in enumerate(("activation_alpha", "activation_beta")):
            attributes[key] = [x for name in names for x in FUNCTIONS[name][at : at + 1]] or None
    if sometimes():
        attributes["clip"] = 0.75
    if operator == "GRU":
        attributes["linear_before_reset"] = data.draw(st.integers(0, 1))
    if operator == "LSTM":
        attributes |= {"input_forget": int(sometimes()), "peepholes": sometimes()}
    lengths = data.draw(st.booleans())
    model, feed = layer(operator, direction, lengths, **attributes)
    check(model, feed, layer(operator, direction, lengths, batch=1, time=3, **attributes)[1])


@pytest.mark.parametrize("operator", list(GATES))
def test_lengths_at_dynamic_shapes_need_no_loop(operator):
    model, _ = layer(operator, "bidirectional", True, dynamic=["x0", "x4", "x5", "x6"])
    converted, _ = convert(model, output="y0,y1")
    assert f"{operator}Sequence" in str(converted) and "Loop" not in str(converted)
