"""Results and sources, with the real libraries that they are meant for."""

import cv2
import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.test_decoder import LEVELS
from tests.boxdecode.test_families import THING
from tests.wire.oracle import ROWS, payload

FOUND = bc.decode(payload(ROWS), 64, 32)


def test_pandas_and_pyarrow():
    columns = bc.decode_batch([payload([]), payload(ROWS)], 64, 32).columns()
    first = {"frame": 1} | FOUND[0]._asdict()
    assert pytest.importorskip("pandas").DataFrame(columns).to_dict("records")[0] == first
    assert pytest.importorskip("pyarrow").table(columns).to_pylist()[0] == first


@pytest.mark.parametrize("task", ["seg", "pose", "obb"])
def test_supervision(task):
    supervision = pytest.importorskip("supervision")
    found = bc.BoxDecoder(f"yolov8-{task}", planted.MODEL)(
        planted.v8_levels(THING, "yolov8", task), *planted.MODEL
    )
    theirs = found.to_supervision(["a", "b"])
    np.testing.assert_array_equal(theirs.xyxy, found.xyxy)
    assert theirs["class_name"].tolist() == ["b"]
    annotator = {"seg": supervision.MaskAnnotator, "obb": supervision.OrientedBoxAnnotator}.get(
        task, supervision.BoxAnnotator
    )
    assert annotator().annotate(np.zeros((128, 256, 3), np.uint8), theirs).any()
    assert len(found[:0].to_supervision(["a"])) == 0


def test_torch_both_ways():
    torch = pytest.importorskip("torch")
    assert [torch.from_numpy(a).tolist() for a in (FOUND.xyxy, FOUND.class_id)] == [
        FOUND.xyxy.tolist(),
        [2, 1],
    ]
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        heads = [
            torch.tensor(head, dtype=dtype, requires_grad=True).to(
                memory_format=torch.channels_last
            )
            for head in LEVELS
        ]
        np.testing.assert_allclose(
            bc.BoxDecoder("yolov8", planted.MODEL)(heads, *planted.MODEL).xyxy,
            [THING.xyxy],
            atol=0.2,
        )


def test_opencv():
    xywh = bc.geometry.convert(FOUND.xyxy, "xyxy", "xywh")
    assert cv2.dnn.NMSBoxes(xywh, FOUND.score, 0, 0.5).tolist() == [0, 1]
    assert cv2.rectangle(np.zeros((32, 64), np.uint8), xywh[0].astype(int), 1, -1).sum() == 200


def test_pycocotools_scores_our_results(cli, tmp_path):
    coco, evaluation = (
        pytest.importorskip("pycocotools.coco"),
        pytest.importorskip("pycocotools.cocoeval"),
    )
    options = "--frame-size packed --image-ids 7,42 --category-ids coco -o results.json"
    cli("decode", "-", *options.split(), stdin=payload([]) + payload([(10, 5, 20, 10, 0.5, 11)]))
    truth = coco.COCO()
    box = {
        "id": 1,
        "image_id": 42,
        "category_id": 13,
        "bbox": [10, 5, 20, 10],
        "area": 200,
        "iscrowd": 0,
    }
    truth.dataset = {
        "info": {},
        "images": [{"id": 7}, {"id": 42}],
        "categories": [{"id": 13}],
        "annotations": [box],
    }
    truth.createIndex()
    scores = evaluation.COCOeval(truth, truth.loadRes(str(tmp_path / "results.json")), "bbox")
    scores.evaluate(), scores.accumulate(), scores.summarize()
    assert scores.stats[0] == pytest.approx(1)


def test_files_that_fsspec_opened():
    fsspec = pytest.importorskip("fsspec")
    with fsspec.open("memory://a.bbox", "wb") as file:
        file.write(payload(ROWS) * 5)
    with fsspec.open("memory://a.bbox") as file:
        for source in file, fsspec.open("memory://a.bbox"):
            (batch,) = bc.read_recording(source, frame_size=52, start=3)
            assert (batch.first_frame, len(batch)) == (3, 2)


@pytest.mark.parametrize("task", ["segm", "keypoints"])
def test_a_perfect_model_scores_one_for_masks_and_keypoints(task, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    evaluation = pytest.importorskip("pycocotools.cocoeval")
    mask_tools = pytest.importorskip("pycocotools.mask")
    rng = np.random.default_rng(0)
    frames = [
        bc.Detections(
            [[0, 0, 9, 9], [10.3, 0, 70, 60], [30, 20.6, 90, 55]],
            [0.1, 0.9, 0.8],
            [0, 0, 0],
            masks=rng.integers(0, 256, (3, 20, 20)),
            keypoints=rng.random((3, 17, 3)) * 50,
            size=size,
        )
        for size in [(90, 60), (100, 130)]
    ]
    objects = [
        {
            "id": 2 * image + row + 1,
            "image_id": image,
            "category_id": 1,
            "bbox": [0, 0, 60, 60],
            "area": mask.sum(),
            "iscrowd": 0,
            "segmentation": mask_tools.encode(np.asfortranarray(mask, np.uint8)),
            "keypoints": np.column_stack([points[:, :2], [2] * 17]).ravel().tolist(),
            "num_keypoints": 17,
        }
        for image, frame in enumerate(frames)
        for row, (mask, points) in enumerate(zip(frame.source_masks()[1:], frame.keypoints[1:]))
    ]
    images = [{"id": i, "width": f.size[0], "height": f.size[1]} for i, f in enumerate(frames)]
    truth = coco.COCO()
    truth.dataset = {"info": {}, "images": images, "categories": [{"id": 1}]}
    truth.dataset["annotations"] = objects
    truth.createIndex()
    for results in frames, bc.DetectionBatch.join(frames):
        bc.export.write(results, tmp_path / "results.json", category_ids=1, min_score=0.5)
        loaded = truth.loadRes(str(tmp_path / "results.json"))
        runs = [row["segmentation"]["counts"].encode() for row in loaded.anns.values()]
        assert runs == [row["segmentation"]["counts"] for row in objects]
        scores = evaluation.COCOeval(truth, loaded, task)
        scores.evaluate()
        scores.accumulate()
        scores.summarize()
        assert scores.stats[0] == pytest.approx(1)
