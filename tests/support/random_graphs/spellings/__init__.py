"""How each framework writes a program. Each module has these names.

CHANNELS_LAST   where its images have their channels
OPERATORS       a function for each kind of step
feed            a program's inputs at a sizing, in the framework's types
evaluate        what the framework itself computes for some feeds
save            writes a model with open sizes, and returns its path and the options to convert it
accepts         whether that model takes a feed, since an export may have assumed other sizes
"""

from importlib import import_module

FRAMEWORKS = ("onnx", "tf", "torch")


def spelling_of(framework):
    return import_module(f"{__name__}.{framework}")


def sliced(x, axis, start, stop, step):
    return x[(*[slice(None)] * axis, slice(start, stop, step))]
