"""The two files of a model: the prototxt and its weights."""
