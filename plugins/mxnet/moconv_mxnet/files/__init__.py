"""The two files of a model: the symbol and its parameters."""
