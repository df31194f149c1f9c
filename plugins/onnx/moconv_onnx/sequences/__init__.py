"""Sequences of tensors. None reaches the IR: each is kept as the tensors that make it up."""
