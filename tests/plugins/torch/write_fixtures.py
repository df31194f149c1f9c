"""Writes the programs that the tests' own environment cannot: with torchvision, or by a release.

python write_fixtures.py torchvision | release
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

FOLDER = Path(__file__).with_name("fixtures")


class Detection(nn.Module):
    def forward(self, x, boxes, scores, offsets):
        from torchvision import ops

        regions = torch.cat([(scores[:, None] > 0).float(), boxes], 1)
        weights, mask = x[:, :2, :3, :2].repeat(2, 1, 1, 1), offsets[:, :12].sigmoid()
        return (
            *(ops.nms(boxes, scores.round(), overlap) for overlap in (0, 0.3)),
            ops.nms(boxes[:, [2, 1, 0, 3]], scores, 0.1),
            ops.roi_align(x, regions, (2, 3), 0.5),
            ops.roi_align(x, regions, 2, 0.5, 2, aligned=True),
            ops.roi_pool(x, regions, (3, 2), 0.5),
            ops.deform_conv2d(x, offsets, weights, scores[:4], (2, 1), (1, 0), (1, 2), mask),
        )


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4, 2, 3), nn.BatchNorm2d(2), nn.ReLU(inplace=True))

    def forward(self, x):
        return {"features": self.layers(x).flatten(1) * x.shape[0]}


def write(name, module, inputs, dynamic_shapes=None):
    program = torch.export.export(module.eval(), inputs, dynamic_shapes=dynamic_shapes)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it has the paths of this computer
    program.example_inputs = None
    torch.export.save(program, FOLDER / f"{name}.pt2")
    results = torch.utils._pytree.tree_leaves(module(*inputs))
    np.savez(FOLDER / f"{name}.npz", *(x.detach().numpy() for x in (*inputs, *results)))


if __name__ == "__main__":
    torch.manual_seed(0)
    x, corners = torch.randn(2, 4, 7, 8), torch.rand(20, 2) * 16 - 3
    if sys.argv[1] == "torchvision":
        boxes = torch.cat([corners, corners + torch.rand(20, 2) * 9], 1)
        write("torchvision", Detection(), (x, boxes, torch.randn(20), torch.randn(2, 24, 4, 6) * 2))
    else:
        release = ".".join(torch.__version__.split(".")[:2])
        write(f"release-{release}", Small(), (x,), ({0: torch.export.Dim("batch")},))
