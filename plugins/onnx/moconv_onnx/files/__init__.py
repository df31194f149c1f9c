"""ONNX's file format."""
