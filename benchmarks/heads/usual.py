"""Ultralytics' and torchvision's own post-processing, as they call it. Most users run this."""

from functools import cache
from typing import Any

import torch
from torchvision.models.detection import ssdlite320_mobilenet_v3_large
from torchvision.models.detection.image_list import ImageList
from ultralytics.nn.modules.head import Detect
from ultralytics.utils import ops
from ultralytics.utils.nms import non_max_suppression

from benchmarks.heads.anchors import SSDLITE_GRIDS, STRIDES
from benchmarks.heads.steps import IOU_THRESHOLD, THRESHOLD, Array, Camera, Found

torch.set_num_threads(1)

_DETECT = Detect(nc=80, ch=(16, 16, 16)).eval()
_DETECT.stride = torch.tensor(STRIDES, dtype=torch.float32)


def _post_process(tensor: torch.Tensor, camera: Camera) -> Found:
    (rows,) = non_max_suppression(tensor, THRESHOLD, IOU_THRESHOLD, max_time_img=60)
    xyxy = ops.scale_boxes((640, 640), rows[:, :4], camera.size[::-1])
    return {"xyxy": xyxy.numpy(), "score": rows[:, 4].numpy(), "class_id": rows[:, 5].numpy()}


@torch.inference_mode()
def exported(heads: list[Array], camera: Camera) -> Found:
    return _post_process(torch.from_numpy(heads[0]), camera)


@torch.inference_mode()
def levels(heads: list[Array], camera: Camera) -> Found:
    tensors = [torch.from_numpy(head) for head in heads]
    boxes, scores = (torch.cat([t.flatten(2) for t in tensors[role::2]], 2) for role in (0, 1))
    decoded = _DETECT._inference({"boxes": boxes, "scores": scores, "feats": tensors[::2]})
    return _post_process(decoded, camera)


@torch.inference_mode()
def after_nms(heads: list[Array], camera: Camera) -> Found:
    (rows,) = non_max_suppression(torch.from_numpy(heads[0]), THRESHOLD, end2end=True)
    xyxy = ops.scale_boxes((640, 640), rows[:, :4], camera.size[::-1])
    return {"xyxy": xyxy.numpy(), "score": rows[:, 4].numpy(), "class_id": rows[:, 5].numpy()}


@cache
def _ssdlite() -> tuple[Any, list[torch.Tensor]]:
    """The model, whose weights are never used, and its priors."""
    limits = {"score_thresh": THRESHOLD, "nms_thresh": IOU_THRESHOLD}
    model = ssdlite320_mobilenet_v3_large(weights_backbone=None, **limits).eval()
    pictures = ImageList(torch.zeros(1, 3, 320, 320), [(320, 320)])
    maps = [torch.zeros(1, 1, grid, grid) for grid in SSDLITE_GRIDS]
    return model, model.anchor_generator(pictures, maps)


def _by_prior(heads: list[Array], depth: int) -> torch.Tensor:
    tables = [torch.from_numpy(head).permute(0, 2, 3, 1).reshape(1, -1, depth) for head in heads]
    return torch.cat(tables, dim=1)


@torch.inference_mode()
def ssdlite(heads: list[Array], camera: Camera) -> Found:
    model, priors = _ssdlite()
    outputs = {"bbox_regression": _by_prior(heads[:6], 4), "cls_logits": _by_prior(heads[6:], 91)}
    results = model.postprocess_detections(outputs, priors, [(320, 320)])
    (found,) = model.transform.postprocess(results, [(320, 320)], [camera.size[::-1]])
    names = {"xyxy": "boxes", "score": "scores", "class_id": "labels"}
    return {ours: found[theirs].numpy() for ours, theirs in names.items()}
