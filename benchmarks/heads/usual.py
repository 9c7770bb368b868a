"""Ultralytics' own post-processing, called as its predictor calls it. Most users run this."""

import torch
from ultralytics.nn.modules.head import Detect
from ultralytics.utils import ops
from ultralytics.utils.nms import non_max_suppression

from benchmarks.heads.anchors import STRIDES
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
