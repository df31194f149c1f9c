"""Writes a graph as an ONNX model."""
