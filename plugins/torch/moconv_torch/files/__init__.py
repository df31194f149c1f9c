"""PyTorch's file format."""
