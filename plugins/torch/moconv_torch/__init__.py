"""The PyTorch frontend of moconv."""
