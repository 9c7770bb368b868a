"""The jobs of each area. The page gives each job one row, with the range of its cases."""

import re
from typing import NamedTuple


class Area(NamedTuple):
    heading: str
    packages: str  # those whose versions matter to its figures, beside NumPy
    jobs: dict[str, str]  # a pattern for the titles of each job's cases; the first to match wins

    def job_of(self, title: str) -> str:
        """A case that no pattern matches is a job of its own."""
        return next((job for job, pattern in self.jobs.items() if re.search(pattern, title)), title)


# Each key is a folder of benchmarks/.
AREAS = {
    "payloads": Area(
        "Payloads",
        "cffi opencv-python-headless polars",
        {
            "`decode_batch`, 3,000 frames, between other work": "of 0 to 100 boxes, between",
            "`decode_batch`, rotated payloads": "1,000 rotated",
            "`decode_batch`, 16 frames": ", 16 frames",
            "`decode_batch` on two threads": "two threads",
            "`decode_batch` in its other forms, and of poses": "`decode_batch`",
            "`decode`, 1 to 300 boxes": "`decode`, 1 to 300",
            "`decode`, poses, masks or rotated boxes": "`decode`, 1 to 20",
            "Selecting by score, and `drop_empty`": "found.score|drop_empty",
            "`geometry.convert`": "geometry.convert",
            "`export.write`, 100,000 boxes, in each format": "export.write",
        },
    ),
    "heads": Area(
        "Raw heads",
        "powerboxes lsnms torch ultralytics",
        {
            "YOLOv8's exported table, float32": r"^`yolov8`, `\[1,84,8400\]`$",
            "YOLOv8 per level, float32": "^`yolov8`, per level, float32",
            "Rockchip's nine outputs": "Rockchip",
            "End-to-end rows": "end to end",
            "Other rows that the model has selected": r"300,6|rows$|EfficientNMS|TFLite",
            "DETR's queries": "queries",
            "Masks, poses and rotated boxes": "-seg|-pose|-obb",
            "YOLOv8's other layouts, types and thresholds": "`yolov[89]`",
            "Every other family": "",
        },
    ),
    "nms": Area(
        "NMS",
        "powerboxes lsnms torchvision opencv-python-headless",
        {"20 to 100 boxes": "about (20|100) ", "1,000 to 30,000 boxes": ""},
    ),
    "drawing": Area(
        "Drawing",
        "supervision opencv-python-headless pillow",
        {
            "3 or 15 boxes with captions": ", (3|15) boxes",
            "100 to 10,000 boxes": r"0 boxes",
            "10 masks": "masks",
            "`drawing.read` and `drawing.save`": "^`drawing",
            "`contact_sheet` of 12 pictures or mosaics": "contact_sheet",
        },
    ),
    "frames": Area(
        "Frames and models",
        "opencv-python-headless onnxruntime av ultralytics",
        {
            "All but the model, 1080p: detect, pose or segment": "Outside.*(detect|pose|segment)$",
            "All but the model, with masks of the frame's size": "^Outside",
            "`detect` with a model that takes no time, 1 or 200 frames": "^`detect`",
            "1080p BGR to float32": "^1080p bgr to float32",
            "640x480 frames": "^640x480",
            "Frames of 320x240 to 4K, in any colours and type": " to (float|int)",
        },
    ),
    "records": Area(
        "IDX and TFRecord",
        "isal deflate crc32c protobuf tensorflow-cpu",
        {
            "`idx.read`, `load`, `write` and `one_hot`": "^`idx",
            "`read_batches`, shuffled": "shuffled$",
            "`read_batches`, GZIP or records of 30 MB": "GZIP$|30 MB",
            "`read_batches`, in order": "^`read_batches`(?!.*new process)",
            "`read_examples`, `read_records`, and parsing one Example": "^`(read_[er]|parse_)",
            "`RecordFile`, a random record": "random record",
            "Writing records": "^`(write_|Writer)",
        },
    ),
    "datasets": Area(
        "Data sets",
        "msgspec pycocotools hotcoco ultralytics",
        {
            "Opening COCO, 20,000 pictures and 150,000 polygons": "^Opening COCO",
            "Opening that in a new process": "^The same in",
            "Opening VOC, 20 or 2,000 pictures": "^Opening VOC",
            "`evaluate`, boxes": "^mAP of boxes,",
            "`evaluate`, boxes and masks": "^mAP",
            "`inspect`, 20 or 2,000 pictures": "^`inspect`",
            "Opening any format and taking each picture's objects, 2,000 pictures": "^Each picture",
            "`picture.read()`": "picture.read",
            "`convert` between the other formats, 2,000 pictures": "^`convert`",
        },
    ),
    "yolo": Area(
        "Training",
        "opencv-python-headless ultralytics torch",
        {
            "`read_labels`, up to 15 or 4,000 rows": "read_labels",
            "The steps that warp and recolour": "steps.(mosaic|hsv)",
            "The Albumentations step": "steps.albumentations",
            "The steps that flip, blend and letterbox, and `collate`": "steps|collate",
            "A mosaic of boxes, from RAM": "sample, mosaic, RAM",
            "With mixup or rotation, or without mosaic": "(mixup|no mosaic|rotated), RAM",
            "A sample of any task, through two DataLoader workers": "workers",
            "A mosaic from the disk cache": "disk cache",
            "A mosaic without a cache": "mosaic, no cache$",
            "A mosaic of 12 megapixels, without a cache": "no cache, 12",
            "A mosaic of masks, poses or rotated boxes, from RAM": "(segment|pose|obb), RAM",
            "Opening a YOLO data set of 20,000 pictures": "^Opening",
            "A validation sample": "^Validation",
        },
    ),
    "helpers": Area(
        "Smaller functions",
        "supervision opencv-python-headless av",
        {
            "Scaling, clamping and placing 200,000 boxes": r"(ize|clamp|to_\w+)`, up to 200,000",
            "Scaling, clamping and placing up to 300 boxes": r"geometry.*(ize|clamp|to_\w+)`",
            "Warping, and rotated boxes' hulls and corners": "geometry",
            "A new `BoxDecoder`'s first call, `describe`, `infer_model_size`": "A new|infer_model",
            "Opening a `Detector`": "`Detector`",
            "Small calls without a peer, such as `is_batch` and `Dataset.labels`": (
                r"^`(is_batch|Detections\(|np\.|found\.|DetectionBatch.of|Dataset\.)"
            ),
            "To and from supervision": "supervision",
            "`unpack`": "unpack",
            "Joining and splitting batches": "[bB]atch",
            "`Annotations.masks`": "masks",
            "`read_picture`, `VideoReader` and `write_video`": "read_picture|VideoReader|_video",
            "`VideoFrame.rgb`": "VideoFrame",
            "`write_labels`, 1 to 4,000 rows": "write_labels",
            "`read_payload`, `count_frames` and `idx.read_header`": "payload|count_frames|idx",
            "`read_heads`, `read_archive` and `read_names`": "",
        },
    ),
    "cli": Area(
        "Command line",
        "polars powerboxes crc32c",
        {
            "`decode`, a million boxes": "a million boxes to",
            "`draw`, `show`, `inspect` and `convert` of small data sets": (
                "^`(draw|show|inspect)`|1,000 pictures to"
            ),
        },
    ),
    "limits": Area(
        "Limits and growth", "", {"Ten times the usual size, for ten jobs": "^Ten times"}
    ),
}
