"""Set HEADS_DIR to a folder of .npz files (head0, head1, ... and meta) to add real tensors."""

import json
import os
from pathlib import Path

import cv2
import lsnms
import numpy as np
import powerboxes
import torch
import torchvision
from ultralytics.nn.modules import head as ultralytics_heads
from ultralytics.utils import ops
from ultralytics.utils.nms import non_max_suppression

import bbox_codec as bc
from benchmarks.race import OURS, race

cv2.setNumThreads(1)
torch.set_num_threads(1)
SOURCE = (1280, 720)
EXTRA_DEPTH = {"": 0, "-seg": 32, "-pose": 51, "-obb": 1}


def real_files(pattern):
    return sorted(path.stem for path in Path(os.environ.get("HEADS_DIR", "/none")).glob(pattern))


def load_real(name):
    arrays = np.load(Path(os.environ["HEADS_DIR"], f"{name}.npz"))
    meta = json.loads(str(arrays["meta"]))
    return [arrays[f"head{i}"] for i in range(len(meta["heads"]))], meta


def synthetic_levels(model_size, classes, objects, task=""):
    """Channels-first logits like a trained YOLOv8's: each object lights up the cells around it."""
    rng, heads = np.random.default_rng(0), []
    for stride in 8, 16, 32:
        grid = model_size[1] // stride, model_size[0] // stride
        distances, scores = rng.uniform(1, 4, (4, *grid)), rng.normal(-12.5, 1.8, (classes, *grid))
        y, x = np.indices(grid) + 0.5
        for _ in range(objects // 3):
            (cy, cx), (half_w, half_h) = rng.uniform(0.25, 0.75, 2) * grid, rng.uniform(2, 5, 2)
            spread = (x - cx) ** 2 + (y - cy) ** 2
            near = spread < 12
            scores[rng.integers(classes), near] = (
                rng.uniform(0, 3) - spread + rng.normal(0, 0.3, grid)
            )[near]
            distances[:, near] = np.array(
                [x - cx + half_w, y - cy + half_h, cx + half_w - x, cy + half_h - y]
            )[:, near]
        bins = -((distances[:, None] - np.arange(16)[:, None, None]) ** 2).clip(0, 12)
        heads += [bins.reshape(64, *grid), scores, rng.normal(0, 0.5, (EXTRA_DEPTH[task], *grid))]
    if task == "-seg":
        heads.append(rng.normal(0, 1, (32, model_size[1] // 4, model_size[0] // 4)))
    return [head[None].astype(np.float32) for head in heads if head.size]


def ultralytics_decoder(classes, task):
    """Their own decode, from per-level heads to the exported tensor."""
    kind = {"": "Detect", "-seg": "Segment", "-pose": "Pose", "-obb": "OBB"}[task]
    module = getattr(ultralytics_heads, kind)(nc=classes, ch=(16, 16, 16)).eval()
    module.stride, roles = torch.tensor([8.0, 16, 32]), 3 if task else 2

    @torch.inference_mode()
    def decode(tensors):
        flat = [
            torch.cat([t.flatten(2) for t in tensors[i : 3 * roles : roles]], 2)
            for i in range(roles)
        ]
        inputs = {"boxes": flat[0], "scores": flat[1], "feats": tensors[: 3 * roles : roles]}
        if task == "-obb":
            inputs["angle"] = (flat[2].sigmoid() - 0.25) * np.pi
        return module._inference(inputs | {"mask_coefficient": flat[-1], "kpts": flat[-1]})

    return decode


@torch.inference_mode()
def ultralytics_post(tensor, model_size, source, threshold, classes, task="", prototypes=None):
    model, picture = model_size[::-1], source[::-1]
    (rows,) = non_max_suppression(
        tensor, threshold, 0.45, nc=classes, rotated=task == "-obb", max_time_img=60
    )
    if task == "-seg":
        ops.process_mask(prototypes[0], rows[:, 6:], rows[:, :4], model)
    if task == "-pose":
        ops.scale_coords(model, rows[:, 6:].reshape(len(rows), 17, 3), picture)
    return ops.scale_boxes(model, rows[:, :4], picture, xywh=task == "-obb"), rows[:, 4], rows[:, 5]


def ours(decoder, heads, source):
    found = decoder(heads, *source)
    return found.xyxy if found.obb is None else found.obb[:, :4], found.score, found.class_id


def same_detections(mine, theirs):
    """Nearly every row has a twin. Peers break ties, and round near a threshold, in other ways."""
    a, b = (np.column_stack([np.asarray(column) for column in rows]) for rows in (mine, theirs))
    distance = (abs(a[:, None] - b) / [1.5, 1.5, 1.5, 1.5, 1e-3, 0.5]).max(axis=2)
    assert abs(len(a) - len(b)) <= len(a) / 20
    assert (distance.min(axis=1) < 1).mean() >= 0.9


def exported_jobs(tensor, model_size, source, threshold):
    classes = tensor.shape[1] - 4
    decoder = bc.BoxDecoder("yolov8", model_size, score_threshold=threshold)
    gain, pad = np.float32(np.tile(bc.Placement.fit(source, model_size), 2))
    limits, as_torch = np.float32(source * 2), torch.from_numpy(tensor)

    def opencv():
        best = tensor[0, 4:].max(axis=0)
        passing = np.flatnonzero(best > threshold)
        rows, score = tensor[0][:, passing], best[passing]
        boxes, class_id = rows[:4].T.copy(), rows[4:].argmax(axis=0)
        boxes[:, :2] -= boxes[:, 2:] / 2
        kept = cv2.dnn.NMSBoxesBatched(boxes, score, class_id, threshold, 0.45)[:300]
        boxes = boxes[kept]
        boxes[:, 2:] += boxes[:, :2]
        return ((boxes - pad) / gain).clip(0, limits), score[kept], class_id[kept]

    def with_torchvision():
        rows = as_torch[0][:, as_torch[0, 4:].amax(0) > threshold]
        (score, class_id), boxes = (
            rows[4:].max(0),
            torchvision.ops.box_convert(rows[:4].T, "cxcywh", "xyxy"),
        )
        kept = torchvision.ops.batched_nms(boxes, score, class_id, 0.45)[:300]
        return ((boxes[kept].numpy() - pad) / gain).clip(0, limits), score[kept], class_id[kept]

    return {
        OURS: lambda: ours(decoder, tensor, source),
        "NumPy + OpenCV": opencv,
        "torchvision": with_torchvision,
        "Ultralytics": lambda: ultralytics_post(as_torch, model_size, source, threshold, classes),
        "one `np.max`": tensor.max,
    }


def synthetic_exported(model_size, classes, objects):
    levels = synthetic_levels(model_size, classes, objects)
    return ultralytics_decoder(classes, "")(list(map(torch.from_numpy, levels))).numpy()


EXPORTED = {
    "peers": ["NumPy + OpenCV", "torchvision", "Ultralytics"],
    "floor": "one `np.max`",
    "same": same_detections,
}
VARIANTS = {
    "1 class": lambda: (synthetic_exported((640, 640), 1, 12), (640, 640)),
    "365 classes": lambda: (synthetic_exported((640, 640), 365, 12), (640, 640)),
    "3 classes at 320x192": lambda: (synthetic_exported((320, 192), 3, 6), (320, 192)),
    "a crowd at 1280x736": lambda: (synthetic_exported((1280, 736), 80, 450), (1280, 736)),
    "a transposed view": lambda: (
        synthetic_exported((640, 640), 80, 12).transpose(0, 2, 1).copy().transpose(0, 2, 1),
        (640, 640),
    ),
}


@race(
    "YOLOv8 `[1,84,8400]`, {data}, threshold {threshold}",
    **EXPORTED,
    data=["synthetic", *real_files("yolov8-exported-*")],
    threshold=[0.25, 0.001, 0],
)
def test_exported(_, data, threshold):
    if data == "synthetic":
        return exported_jobs(synthetic_exported((640, 640), 80, 12), (640, 640), SOURCE, threshold)
    (tensor,), meta = load_real(data)
    return exported_jobs(tensor, tuple(meta["model_size"]), tuple(meta["original_size"]), threshold)


@race("YOLOv8 exported, {variant}", **EXPORTED, variant=list(VARIANTS))
def test_other_exported(_, variant):
    return exported_jobs(*VARIANTS[variant](), SOURCE, 0.25)


def level_jobs(heads, quantization, model_size, source, classes, task):
    decoder = bc.BoxDecoder("yolov8" + task, model_size, quantization=quantization)
    their_decode = ultralytics_decoder(classes, task)

    def ultralytics():
        tensors = [torch.from_numpy(head).float() for head in heads]
        if quantization:
            tensors = [
                ((t - zero) * scale).permute(0, 3, 1, 2)
                for t, (scale, zero) in zip(tensors, quantization)
            ]
        return ultralytics_post(
            their_decode(tensors), model_size, source, 0.25, classes, task, tensors[-1]
        )

    return {OURS: lambda: ours(decoder, heads, source), "Ultralytics": ultralytics}


@race(
    "yolov8{task} per level at 640, {form}",
    ["Ultralytics"],
    same=same_detections,
    task=list(EXTRA_DEPTH),
    form=["float32", "float16", "int8 channels last"],
)
def test_levels(_, task, form):
    classes = {"-pose": 1, "-obb": 15}.get(task, 80)
    heads, quantization = synthetic_levels((640, 640), classes, 12, task), None
    if form.startswith("int8"):
        quantization = [(abs(head).max() / 127, 0) for head in heads]
        heads = [
            np.rint(head / scale).transpose(0, 2, 3, 1)
            for head, (scale, _) in zip(heads, quantization)
        ]
    heads = [head.astype(form.split()[0], order="C") for head in heads]
    return level_jobs(heads, quantization, (640, 640), SOURCE, classes, task)


@race(
    "Per level, {data}",
    ["Ultralytics"],
    same=same_detections,
    data=real_files("*int8nhwc*") + real_files("yolo11seg-nchw*"),
)
def test_real_levels(_, data):
    heads, meta = load_real(data)
    quantization = [(q["scale"], q["zero_point"]) for q in meta["quantisation"] or ()] or None
    sizes, task = (tuple(meta["model_size"]), tuple(meta["original_size"])), meta["decode_type"][6:]
    return level_jobs(heads, quantization, *sizes, meta["num_classes"], task)


@race("`decoder.batch`, 8 YOLOv8 tensors", ["Ultralytics"], same=same_detections)
def test_batch(_):
    tensors = synthetic_exported((640, 640), 80, 12).repeat(8, axis=0)
    decoder, as_torch = bc.BoxDecoder("yolov8", (640, 640)), torch.from_numpy(tensors)

    def ultralytics():
        rows = torch.cat(non_max_suppression(as_torch, 0.25, 0.45))
        return ops.scale_boxes((640, 640), rows[:, :4], SOURCE[::-1]), rows[:, 4], rows[:, 5]

    return {OURS: lambda: ours(decoder.batch, tensors, SOURCE), "Ultralytics": ultralytics}


@race("YOLOv5 `[1,25200,85]`", ["NumPy + OpenCV"], same=same_detections)
def test_yolov5(_):
    rows = synthetic_exported((640, 640), 80, 12)[0].T
    best = rows[:, 4:].max(axis=1, keepdims=True)
    tensor = np.zeros((1, 25200, 85), np.float32)
    tensor[0, ::3] = np.hstack([rows[:, :4], best, rows[:, 4:] / best])
    decoder = bc.BoxDecoder("yolov5", (640, 640))

    def opencv():
        passing = tensor[0, tensor[0, :, 4] > 0.25]
        class_id, score = passing[:, 5:].argmax(axis=1), passing[:, 5:].max(axis=1) * passing[:, 4]
        boxes = passing[:, :4].copy()
        boxes[:, :2] -= boxes[:, 2:] / 2
        kept = cv2.dnn.NMSBoxesBatched(boxes, score, class_id, 0.25, 0.45)
        boxes[:, 2:] += boxes[:, :2]
        return boxes[kept].clip(0, 640), score[kept], class_id[kept]

    return {OURS: lambda: ours(decoder, tensor, (640, 640)), "NumPy + OpenCV": opencv}


@race("YOLO26 end to end `[1,300,6]`", ["NumPy", "Ultralytics"], same=same_detections)
def test_end_to_end(_):
    rng = np.random.default_rng(0)
    boxes, score = np.sort(rng.uniform(0, 640, (300, 4))), 0.9 ** np.arange(1, 301)
    tensor = np.float32(np.column_stack([boxes, score, rng.integers(0, 80, 300)]))[None]
    decoder, pad, limits = (
        bc.BoxDecoder("yolo26", (640, 640)),
        np.float32([0, 140] * 2),
        np.float32(SOURCE * 2),
    )

    def numpy():
        rows = tensor[0, tensor[0, :, 4] > 0.25]
        return ((rows[:, :4] - pad) / 0.5).clip(0, limits), rows[:, 4], rows[:, 5].astype(np.int32)

    return {
        OURS: lambda: ours(decoder, tensor, SOURCE),
        "NumPy": numpy,
        "Ultralytics": lambda: ultralytics_post(
            torch.from_numpy(tensor), (640, 640), SOURCE, 0.25, 80
        ),
    }


@race("CenterNet, 80 classes at 512", ["torch"], same=same_detections)
def test_centernet(_):
    rng = np.random.default_rng(0)
    heads = [rng.normal(-7, 1.4, (1, 80, 128, 128)), *rng.uniform(0, 9, (2, 1, 2, 128, 128))]
    heads, decoder = [np.float32(head) for head in heads], bc.BoxDecoder("centernet", (512, 512))
    heat, size, offset = (torch.from_numpy(head)[0] for head in heads)

    def with_torch():
        padded = torch.nn.functional.pad(heat, (1, 1, 1, 1), value=-99)
        c, y, x = torch.nonzero(heat > np.log(1 / 3), as_tuple=True)
        around = torch.stack([padded[c, y + dy, x + dx] for dy in range(3) for dx in range(3)])
        c, y, x = (index[around.amax(0) == heat[c, y, x]] for index in (c, y, x))
        centre, half = torch.stack([x, y]) + offset[:, y, x], size[:, y, x] / 2
        return (
            (4 * torch.cat([centre - half, centre + half]).T).clip(0, 512),
            heat[c, y, x].sigmoid(),
            c,
        )

    return {OURS: lambda: ours(decoder, heads, (512, 512)), "torch": with_torch}


@race("DETR, 100 queries", ["NumPy"], same=same_detections)
def test_detr(_):
    rng = np.random.default_rng(0)
    logits, boxes = (
        rng.normal(-8, 3, (1, 100, 92)).astype("f4"),
        rng.uniform(0.1, 0.6, (1, 100, 4)).astype("f4"),
    )
    logits[0, 8:, -1], limits = 9, np.float32(SOURCE * 2)
    decoder = bc.BoxDecoder("detr", (800, 800))

    def numpy():
        weights = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
        score = weights[:, :-1].max(axis=1) / weights.sum(axis=1)
        kept = np.flatnonzero(score > 0.25)
        kept = kept[np.argsort(-score[kept])]
        centre, half = boxes[0, kept, :2], boxes[0, kept, 2:] / 2
        xyxy = (np.hstack([centre - half, centre + half]) * limits).clip(0, limits)
        return xyxy, score[kept], weights[kept, :-1].argmax(axis=1)

    return {OURS: lambda: ours(decoder, [logits, boxes], SOURCE), "NumPy": numpy}


def same_indices(mine, theirs):
    assert len(np.setxor1d(mine, np.asarray(theirs, np.int64))) <= len(mine) / 1000


@race(
    "`nms`, {count:,} boxes in clusters of {cluster}",
    ["torchvision", "OpenCV", "lsnms", "powerboxes", "powerboxes R-tree"],
    same=same_indices,
    count=[100, 1000, 10000, 30000],
    cluster=[10, 50],
)
def test_nms(_, count, cluster):
    rng = np.random.default_rng(0)
    objects = np.hstack(
        [rng.uniform(200, 2000, (count // cluster, 2)), rng.uniform(20, 150, (count // cluster, 2))]
    )
    members = rng.permutation(objects.repeat(cluster, axis=0))
    members += rng.normal(0, 0.07, members.shape) * members[:, [2, 3, 2, 3]]
    xyxy = np.ascontiguousarray(bc.geometry.convert(members, "cxcywh", "xyxy"), np.float32)
    score = np.float32(rng.permutation(count) + 1) / (count + 1)
    xywh, xyxy64, score64 = (
        bc.geometry.convert(xyxy, "xyxy", "xywh").copy(),
        np.float64(xyxy),
        np.float64(score),
    )
    tensors = torch.from_numpy(xyxy), torch.from_numpy(score)
    return {
        OURS: lambda: bc.nms(xyxy, score, 0.5),
        "torchvision": lambda: torchvision.ops.nms(*tensors, 0.5),
        "OpenCV": lambda: cv2.dnn.NMSBoxes(xywh, score, 0, 0.5),
        "lsnms": lambda: lsnms.nms(xyxy64, score64, 0.5),
        "powerboxes": lambda: powerboxes.nms(xyxy, score64, 0.5, 0),
        "powerboxes R-tree": lambda: powerboxes.rtree_nms(xyxy, score64, 0.5, 0),
    }
