"""Networks of Gluon's model zoo, or of GluonCV's, by name and image size, as in `vgg11:32`."""

import mxnet as mx
from mxnet.gluon.model_zoo import vision


def network(name):
    if not name.startswith(("ssd", "yolo", "fcn", "deeplab")):
        return vision.get_model(name)
    import gluoncv

    return gluoncv.model_zoo.get_model(name, pretrained_base=False)


def cases(*specifications):
    """A detector also gives its candidates, as a last output."""
    for specification in specifications:
        name, side = specification.split(":")
        outputs = network(name)(mx.sym.var("data"))
        listed = [outputs] if isinstance(outputs, mx.sym.Symbol) else list(outputs)
        inner = listed[0].get_internals()
        listed += [y.get_children() for y in inner if y.name.endswith("box_nms0")][:1]
        yield name, listed, {"data": (1, 3, int(side), int(side))}
