"""Has the real Caffe write weights and results for the prototxts in `fixtures`: `make caffe`.

OpenCV runs those of the SSD fork, which Caffe itself lacks. They have no weights.
"""

from pathlib import Path

import caffe
import cv2
import numpy as np

for path in sorted(Path("fixtures").glob("*.prototxt")):
    draw = np.random.RandomState(0)
    if path.stem == "ssd":
        feed = {"image": draw.rand(1, 3, 12, 16), "loc": draw.randn(1, 12, 3, 4) * 2}
        feed["conf"] = draw.randn(1, 9, 3, 4) * 2
        net = cv2.dnn.readNetFromCaffe(str(path))
        feed = {name: x.astype("f4") for name, x in feed.items()}
        for name, x in feed.items():
            net.setInput(x, name)
        rows = net.forward("found")
        results = {"found": rows[:, :, np.argsort(rows[0, 0, :, 1], kind="stable")]}
    else:
        net = caffe.Net(str(path), caffe.TEST)
        for name, blobs in net.params.items():
            for blob in blobs:
                x = draw.normal(size=blob.data.shape) / 2
                blob.data[...] = abs(x) + 0.5 if name.startswith("norm") else x
        if net.params:
            net.save(str(path.with_suffix(".caffemodel")))
        feed = {
            name: draw.normal(size=net.blobs[name].data.shape).astype("f4") for name in net.inputs
        }
        results = net.forward(**feed)
    arrays = {f"in:{name}": x for name, x in feed.items()}
    arrays.update({f"out:{name}": y for name, y in results.items()})
    np.savez_compressed(path.with_suffix(".npz"), **arrays)
