"""Greedy NMS alone. Each library gets its boxes ready in the form that it wants."""

from typing import Any, NamedTuple

import cv2
import lsnms
import numpy as np
import powerboxes
import torch
import torchvision

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, pool, race

torch.set_num_threads(1)

# No ratio of two areas in whole pixels is near enough to this for rounding to decide a pair.
IOU = 0.5 + 2**-18
PARTS = {"checks": REST, "the C call, with its pointers and memory": ".boxdecode._nms.suppress"}


class Boxes(NamedTuple):
    xyxy: Any
    score: Any
    xywh: Any
    xyxy64: Any
    score64: Any
    tensors: tuple[torch.Tensor, torch.Tensor]


def clustered(rng: np.random.Generator, count: int, cluster: int) -> Boxes:
    objects = round(count / cluster * rng.uniform(0.8, 1.2))
    centres, sizes = rng.uniform(200, 2000, (objects, 2)), rng.uniform(20, 150, (objects, 2))
    members = rng.permutation(np.hstack([centres, sizes]).repeat(cluster, axis=0))
    members += rng.normal(0, 0.07, members.shape) * members[:, [2, 3, 2, 3]]
    xyxy64 = np.ascontiguousarray(bc.geometry.convert(members, "cxcywh", "xyxy").round())
    xyxy = np.float32(xyxy64)
    xywh = np.ascontiguousarray(bc.geometry.convert(xyxy64, "xyxy", "xywh"))
    score = np.float32(rng.permutation(len(xyxy)) + 1) / (len(xyxy) + 1)
    tensors = torch.from_numpy(xyxy), torch.from_numpy(score)
    return Boxes(xyxy, score, xywh, xyxy64, np.float64(score), tensors)


# These compare every pair, so they are left out where they would take most of the run.
FOR_FEW = {
    "powerboxes": lambda boxes: powerboxes.nms(boxes.xyxy, boxes.score64, IOU, 0),
    "torchvision": lambda boxes: torchvision.ops.nms(*boxes.tensors, IOU).numpy(),
    "OpenCV": lambda boxes: cv2.dnn.NMSBoxes(boxes.xywh, boxes.score, 0, IOU),
}
FOR_ANY = {
    "lsnms": lambda boxes: lsnms.nms(boxes.xyxy64, boxes.score64, IOU),
    "powerboxes' R-tree": lambda boxes: powerboxes.rtree_nms(boxes.xyxy, boxes.score64, IOU, 0),
}


@race(
    "`nms`, about {count:,} boxes in clusters of {cluster}",
    count=[100, 1000, 10_000, 30_000],
    cluster=[10, 50],
)
def test_nms(count, cluster):
    # The time goes into branches, so the pool is sized to defeat their predictor, not the cache.
    inputs = pool(lambda rng: clustered(rng, count, cluster), megabytes_each=count / 3000)
    others = FOR_ANY | FOR_FEW if count <= 1000 else FOR_ANY
    return Race(inputs, lambda boxes: bc.nms(boxes.xyxy, boxes.score, IOU), others, parts=PARTS)


@race("`nms`, about 20 boxes in clusters of 5")
def test_few():
    inputs = pool(lambda rng: clustered(rng, 20, 5), megabytes_each=0.01)
    return Race(inputs, lambda boxes: bc.nms(boxes.xyxy, boxes.score, IOU), FOR_FEW, parts=PARTS)
