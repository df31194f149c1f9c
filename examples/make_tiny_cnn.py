"""Writes tiny_cnn.onnx, an image classifier with random weights. Needs the `onnx` package."""

from pathlib import Path

import numpy as np
import onnx

TEXT = """
<ir_version: 8, opset_import: ["": 17]>
tiny_cnn (float[batch, 3, height, width] image) => (float[batch, 10] probabilities) {
    convolved = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (image, filters)
    activated = Relu (convolved)
    pooled = GlobalAveragePool (activated)
    features = Flatten (pooled)
    logits = MatMul (features, classifier)
    probabilities = Softmax (logits)
}
"""

model = onnx.parser.parse_model(TEXT)
random = np.random.default_rng(0)
for name, shape in {"filters": (16, 3, 3, 3), "classifier": (16, 10)}.items():
    weights = random.normal(0, 0.2, shape).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
onnx.save(model, Path(__file__).with_name("tiny_cnn.onnx"))
