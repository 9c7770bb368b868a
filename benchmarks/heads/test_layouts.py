"""Every layout against NumPy that thresholds first. Objects and camera change with each frame."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

import bbox_codec as bc
from benchmarks.cameras import Size, any_camera
from benchmarks.heads import export_inputs, export_peers, inputs, peers, usual
from benchmarks.heads.inputs import Heads
from benchmarks.heads.steps import INT8_STEP, IOU_THRESHOLD, Camera, Found
from benchmarks.race import LARGE_POOL_MEGABYTES, Race, pool, race

Peer = Callable[[Heads, Camera], Found]

# float32 rounding, as each side has its own exponential and its own order of operations. A
# coordinate of 3,840 has steps of 0.0002. Masks are bytes, which we round and the peer cuts.
TOLERANCE = {"xyxy": 0.005, "obb": 0.005, "keypoints": 0.001, "score": 1e-6, "masks": 1}
PARTS = {
    "checking the input": ".boxdecode._decoder.as_arrays .boxdecode._planning.Planner.plans_for "
    ".boxdecode._pipeline.open_frame",
    "reading the scores": "._native.heads.Heads.scan",
    "the boxes": ".boxdecode._pipeline._boxes",
    "sorting and any NMS": "._native.candidates.Candidates.select",
}


@dataclass
class Layout:
    decode_type: str
    description: str
    make: Callable[[np.random.Generator], Heads]
    peer: Peer
    _: KW_ONLY
    ultralytics: Peer | None = None
    torchvision: Peer | None = None
    score_heads: slice | None = None  # where reading them from memory is most of the work
    side: int = 640
    resize: str = "letterbox"
    options: Mapping[str, Any] = field(default_factory=dict)

    def decoder(self) -> bc.BoxDecoder:
        model_size = (self.side, self.side)
        return bc.BoxDecoder(self.decode_type, model_size, resize=self.resize, **self.options)

    def camera(self, size: Size) -> Camera:
        placement = bc.Placement.fit(size, (self.side, self.side), self.resize)
        return Camera.of(size, placement.gain, placement.pad)


def per_level(task: str | None, form: str, peer: Peer, **more: Any) -> Layout:
    classes = {"pose": 1, "obb": 15}.get(task or "", 80)
    head_count = {None: 6, "seg": 10}.get(task, 9)

    def make(rng: np.random.Generator) -> Heads:
        return inputs.in_form(inputs.yolov8_levels(rng, classes, task), form)

    options = {"quantization": [(INT8_STEP, 0)] * head_count} if form == "int8" else {}
    decode_type = f"yolov8-{task}" if task else "yolov8"
    return Layout(decode_type, f"per level, {form}", make, peer, options=options, **more)


def exported(description: str, threshold: float = 0.25, **scene: int) -> Layout:
    """A frame in which nearly every class has a candidate."""
    make = partial(inputs.yolov8_exported, **scene)
    peer = partial(peers.yolov8_exported, threshold=threshold, few_classes_present=False)
    return Layout("yolov8", description, make, peer, options={"score_threshold": threshold})


def transposed(rng: np.random.Generator) -> Heads:
    return [inputs.yolov8_exported(rng)[0].transpose(0, 2, 1).copy()]


def export(decode_type: str, description: str, name: str, **more: Any) -> Layout:
    """A layout whose input and peer have this name."""
    make = getattr(export_inputs, name)
    return Layout(decode_type, description, make, getattr(export_peers, name), **more)


TOP_LEFT = {"resize": "letterbox-top-left"}
STRETCH = {"resize": "stretch"}
LAYOUTS = [
    Layout(
        "yolov8",
        "`[1,84,8400]`",
        inputs.yolov8_exported,
        peers.yolov8_exported,
        ultralytics=usual.exported,
        score_heads=slice(1),
    ),
    exported("`[1,84,8400]`, threshold 0.001", threshold=0.001),
    exported("`[1,84,8400]`, up to 400 objects", most_objects=400),
    exported("`[1,5,8400]`", classes=1),
    Layout("yolov8", "`[1,8400,84]`", transposed, peers.yolov8_exported_rows),
    per_level(
        None,
        "float32",
        peers.yolov8_levels,
        ultralytics=usual.levels,
        score_heads=slice(1, None, 2),
    ),
    per_level(None, "float16", peers.yolov8_levels),
    per_level(None, "int8", peers.yolov8_levels),
    per_level("seg", "float32", peers.yolov8_seg),
    per_level("seg", "int8", peers.yolov8_seg),
    per_level("pose", "float32", peers.yolov8_pose),
    per_level("pose", "int8", peers.yolov8_pose),
    per_level("obb", "float32", peers.yolov8_obb),
    per_level("obb", "int8", peers.yolov8_obb),
    Layout("yolo26", "end to end `[1,300,6]`", inputs.end_to_end, peers.end_to_end),
    Layout("yolov5", "`[1,25200,85]`", inputs.yolov5_exported, peers.yolov5_exported),
    Layout("yolov5", "per level", inputs.yolov5_levels, peers.yolov5_levels),
    Layout("yolox", "`[1,8400,85]`", inputs.yolox_exported, peers.yolox_exported, **TOP_LEFT),
    Layout("yolox", "per level", inputs.yolox_levels, peers.yolox_levels, **TOP_LEFT),
    Layout("yolo", "per level", inputs.generic_yolo, peers.generic_yolo),
    Layout(
        "effdet",
        "90 classes at 512",
        inputs.effdet,
        peers.effdet,
        score_heads=slice(0, None, 2),
        side=512,
        **TOP_LEFT,
    ),
    Layout(
        "centernet", "at 512", inputs.centernet, peers.centernet, score_heads=slice(1), side=512
    ),
    Layout("rcnn-stage1", "five levels", inputs.rcnn_stage1, peers.rcnn_stage1, **TOP_LEFT),
    Layout("detr", "100 queries", inputs.detr, peers.detr, **STRETCH),
    Layout("detr-focal", "300 queries", inputs.detr_focal, peers.detr_focal, **STRETCH),
    Layout(
        "yolov8",
        "P2 `[1,84,34000]`",
        export_inputs.p2,
        peers.yolov8_exported,
        ultralytics=usual.exported,
        score_heads=slice(1),
    ),
    export("yolov8", "Rockchip's nine outputs", "rockchip", score_heads=slice(1, None, 3)),
    export("yolov9", "flattened levels", "flattened"),
    export("yolov5", "ncnn's grids", "ncnn"),
    export("yolov6", "per level", "yolov6_levels"),
    export("yolov6", "`[1,8400,85]`", "yolov6_exported"),
    export("yolo-nas", "corners and scores", "yolo_nas"),
    export(
        "ssd",
        "SSDlite's twelve heads",
        "ssdlite",
        torchvision=usual.ssdlite,
        side=320,
        options={"iou_threshold": IOU_THRESHOLD},
        **STRETCH,
    ),
    Layout(
        "yolov8",
        "after NMS `[1,300,6]`",
        export_inputs.after_nms,
        peers.end_to_end,
        ultralytics=usual.after_nms,
    ),
    export("rtdetr", "`[1,300,6]`", "rt_detr", **STRETCH),
    export("yolov7", "1 to 60 rows", "yolov7_rows"),
    export("yolov8", "EfficientNMS", "efficient_nms"),
    export("ssd", "TFLite's four outputs", "tflite_ssd", **STRETCH),
    export("rcnn", "1 to 100 rows", "torchvision", **STRETCH),
]


def frames_of(layout: Layout) -> list[tuple[Heads, Camera]]:
    def make(rng: np.random.Generator) -> tuple[Heads, Camera]:
        return layout.make(rng), layout.camera(any_camera(rng))

    heads, _ = make(np.random.default_rng(0))
    return pool(make, sum(head.nbytes for head in heads) / 1e6, LARGE_POOL_MEGABYTES)


@race("`{layout.decode_type}`, {layout.description}", layout=LAYOUTS)
def test_layout(layout: Layout):
    decoder = layout.decoder()

    def ours(frame):
        heads, camera = frame
        return decoder(heads, *camera.size)

    others = {"NumPy": lambda frame: layout.peer(*frame)}
    if layout.ultralytics:
        others["Ultralytics"] = lambda frame: layout.ultralytics(*frame)
    if layout.torchvision:
        others["torchvision"] = lambda frame: layout.torchvision(*frame)

    def read_once(frame):
        return [head.max() for head in frame[0][layout.score_heads]]

    floor = ("one read of the scores", read_once) if layout.score_heads else None
    parts = PARTS
    if layout.decode_type.endswith("-seg"):
        parts = PARTS | {"masks": ".boxdecode._pipeline._masks"}
    return Race(frames_of(layout), ours, others, floor=floor, parts=parts, tolerance=TOLERANCE)


@race("`decoder.batch`, `yolov8`, `[8,84,8400]`")
def test_batch():
    layout = LAYOUTS[0]
    decoder, camera = layout.decoder(), layout.camera((1280, 720))

    def numpy(tensor):
        frames = [layout.peer([frame[None]], camera) for frame in tensor]
        joined = {name: np.concatenate([found[name] for found in frames]) for name in frames[0]}
        return joined | {"offsets": np.cumsum([0, *(len(found["score"]) for found in frames)])}

    def make(rng):
        return np.concatenate([layout.make(rng)[0] for _ in range(8)])

    return Race(
        pool(make, 22.6, LARGE_POOL_MEGABYTES),
        lambda tensor: decoder.batch(tensor, *camera.size),
        {"NumPy": numpy},
        parts=PARTS,
        tolerance=TOLERANCE,
    )
