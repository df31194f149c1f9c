"""The ONNX frontend of moconv."""
