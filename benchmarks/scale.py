"""Times huge generated models beside ovc: `python -m benchmarks.scale`. It needs 7 GB of disk."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from onnx.numpy_helper import from_array

from benchmarks.run import command_line, conversion, medians, whole_process

WIDTH, LARGE_WIDTH, LARGE_LAYERS = 16, 4096, 45
RANDOM = np.random.default_rng(0)


def weight(name, *shape):
    return from_array(RANDOM.standard_normal(shape, np.float32), name)


def chain(count):
    names = ["x", *(f"t{at}" for at in range(count - 1)), "y"]
    return [
        make_node(("Relu", "Tanh")[at % 2], [names[at]], [names[at + 1]]) for at in range(count)
    ], []


def fan(count):
    nodes = [make_node("Add", ["x", f"c{at}"], [f"t{at}"]) for at in range(count)]
    joined = make_node("Concat", [node.output[0] for node in nodes], ["y"], axis=0)
    return [*nodes, joined], [weight(f"c{at}", 1) for at in range(count)]


def transformer(count):
    """Ten nodes to a layer."""
    nodes, weights, x = [], [], "x"
    for at in range(count // 10):
        steps = [
            ("LayerNormalization", [x, f"g{at}"]), ("MatMul", [f"{at}.0", f"q{at}"]),
            ("Transpose", [f"{at}.0"]), ("MatMul", [f"{at}.1", f"{at}.2"]),
            ("Softmax", [f"{at}.3"]), ("MatMul", [f"{at}.4", f"{at}.0"]), ("Add", [f"{at}.5", x]),
            ("MatMul", [f"{at}.6", f"w{at}"]), ("Relu", [f"{at}.7"]),
            ("Add", [f"{at}.8", f"{at}.6"]),
        ]  # fmt: skip
        nodes += [
            make_node(op, inputs, [f"{at}.{step}"]) for step, (op, inputs) in enumerate(steps)
        ]
        weights += [
            weight(f"g{at}", WIDTH),
            *(weight(f"{kind}{at}", WIDTH, WIDTH) for kind in "qw"),
        ]
        x = f"{at}.9"
    return [*nodes, make_node("Identity", [x], ["y"])], weights


def save(path, nodes, weights, width=WIDTH):
    x, y = (make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, width]) for name in "xy")
    graph = make_graph(nodes, path.stem, [x], [y], weights)
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 18)], ir_version=10), path)


def save_large(path):
    """3 GB of external weights, written a layer at a time."""
    names, nodes, weights = ["x", *map(str, range(LARGE_LAYERS - 1)), "y"], [], []
    with path.with_suffix(".data").open("wb") as data:
        for at in range(LARGE_LAYERS):
            tensor = weight(f"w{at}", LARGE_WIDTH, LARGE_WIDTH)
            place = data.tell(), data.write(tensor.raw_data)
            onnx.external_data_helper.set_external_data(tensor, Path(data.name).name, *place)
            tensor.ClearField("raw_data")
            weights.append(onnx.TensorProto.FromString(tensor.SerializeToString()))
            nodes.append(make_node("MatMul", [names[at], tensor.name], [names[at + 1]]))
    save(path, nodes, weights, LARGE_WIDTH)


def report(title, path, fp16=False, with_ovc=True):
    figures = [medians(command_line("moconv", path, fp16) for _ in range(3))]
    figures += [command_line("ovc", path, fp16)] if with_ovc else []
    cells = [f"{seconds:.2f} s, {peak:,.0f} MB" for seconds, peak in figures]
    print("|", " | ".join([title, *cells, ""][:3]), "|", flush=True)


def main(path):
    print("| model | moconv | ovc |\n| --- | ---: | ---: |")
    for build in (chain, fan, transformer):
        for count in (5_000, 50_000):
            save(path, *build(count))
            # ovc needs most of a minute for the small fan already.
            is_too_slow = build is fan and count > 5_000
            report(f"{build.__name__}, {count:,} nodes", path, with_ovc=not is_too_slow)
    save_large(path)
    report("3 GB of weights", path)
    report("3 GB of weights, float16", path, fp16=True)
    for kind in ("int8", "int4"):
        command = [
            *conversion("moconv", path, path.with_suffix(".xml"), False),
            "--compress-weights",
            kind,
        ]
        seconds, peak = medians(whole_process(command) for _ in range(3))
        print(f"| 3 GB of weights, {kind} | {seconds:.2f} s, {peak:,.0f} MB |  |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "model.onnx"))
