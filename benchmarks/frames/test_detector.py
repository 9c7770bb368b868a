"""Everything outside the model, and the whole command, beside Ultralytics."""

import shutil
import sys

import av
import cv2
import numpy as np
import onnxruntime
import pytest
from ultralytics import YOLO

import bbox_codec as bc
from benchmarks.frames.inputs import SIZES, frame
from benchmarks.frames.models import heads_of, write_model
from benchmarks.processes import COMMAND, output_of
from benchmarks.race import Race, pool, race

SIZE = SIZES["1080p"]
IOU = 0.7
YOLO_COMMAND = sys.executable, "-c", "from ultralytics.cfg import entrypoint; entrypoint()"


@pytest.fixture(autouse=True)
def session_is_restored(monkeypatch):
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", onnxruntime.InferenceSession.run)


def replaying(detect):
    """Both sides' sessions return the input's own heads, in place of running."""

    def call(item):
        pixels, heads, boxes = item
        heads[0][0, :4] = boxes  # a peer may convert them in place
        onnxruntime.InferenceSession.run = lambda *_: heads
        return detect(pixels)

    return call


def frame_and_heads(rng, task):
    heads = heads_of(rng, task)
    return frame(rng, SIZE, "bgr"), heads, heads[0][0, :4].copy()


def fields_of(result):
    """Masks are compared by the share of its box that each covers."""
    found, masks = result
    if isinstance(found, bc.Detections):
        fields = {"xyxy": found.xyxy, "score": found.score, "class_id": found.class_id}
        points = found.keypoints
        masks = found.source_masks() if masks is None and found.masks is not None else masks
    else:
        fields = {"xyxy": found.boxes.xyxy, "score": found.boxes.conf, "class_id": found.boxes.cls}
        fields = {name: values.numpy() for name, values in fields.items()}
        points = None if found.keypoints is None else found.keypoints.data.numpy()
        masks = None if found.masks is None else found.masks.data.numpy()
    if points is not None:
        fields["keypoints"] = points
    if masks is not None:
        masks = masks[:, 140:500] if masks.shape[1] == 640 else masks  # without the letterbox
        areas = (fields["xyxy"][:, 2:] - fields["xyxy"][:, :2]).prod(axis=1)
        fields["cover"] = masks.sum(axis=(1, 2)) * (SIZE[0] / masks.shape[2]) ** 2 / areas
    return fields


def contest(folder, task, full_size_masks=False):
    path = write_model(folder / "model.onnx", task)
    detector = bc.Detector(path, iou_threshold=IOU, threads=1)
    model = YOLO(path, task)
    model.predict(np.zeros((64, 64, 3), np.uint8), iou=IOU, retina_masks=full_size_masks)

    def ours(pixels):
        found = detector(pixels, "bgr")
        return found, found.source_masks() if full_size_masks else None

    return Race(
        pool(lambda rng: frame_and_heads(rng, task), megabytes_each=6.2),
        replaying(ours),
        {"Ultralytics' predictor": replaying(lambda pixels: (model.predictor(pixels)[0], None))},
        read=fields_of,
        # The two cut a mask to its box at different steps, which moves its edge by up to a cell.
        tolerance={"xyxy": 0.01, "keypoints": 0.01, "cover": 0.15},
    )


@race("Outside the model, 1080p, {task}", task=["detect", "segment", "pose"])
def test_outside_the_model(folder, task):
    return contest(folder, task)


@race("Outside the model, 1080p, segment with masks of the frame's size")
def test_with_full_size_masks(folder):
    return contest(folder, "segment", full_size_masks=True)


def write_source(folder, frame_count):
    picture = cv2.resize(frame(np.random.default_rng(0), (96, 54), "bgr"), SIZE)
    if frame_count == 1:
        cv2.imwrite(str(folder / "source.jpg"), picture)
        return folder / "source.jpg"
    with av.open(str(folder / "source.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for index in range(frame_count):
            moved = av.VideoFrame.from_ndarray(np.roll(picture, 4 * index, axis=1), "bgr24")
            container.mux(stream.encode(moved))
        container.mux(stream.encode(None))
    return folder / "source.mp4"


@race("`detect`, {frame_count} of 1080p with a model that takes no time", frame_count=[1, 200])
def test_command(folder, frame_count):
    model = write_model(folder / "model.onnx", "detect")

    def ours(source):
        text = output_of(COMMAND, "detect", model, source, "--format=csv", f"--iou-threshold={IOU}")
        return np.loadtxt(text.splitlines()[1:], delimiter=",", usecols=(6, 5))

    def theirs(source):
        shutil.rmtree(folder / "predict", ignore_errors=True)
        options = f"model={model}", f"source={source}", f"project={folder}", f"iou={IOU}"
        writing = "save=False", "save_txt=True", "save_conf=True"
        output_of(*YOLO_COMMAND, "predict", *options, *writing, cwd=folder)
        return np.vstack([np.loadtxt(path)[:, [0, 5]] for path in folder.glob("predict/labels/*")])

    source = write_source(folder, frame_count)
    return Race([source], ours, {"`yolo predict`": theirs}, tolerance={"result": 1e-5})
