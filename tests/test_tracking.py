"""Names and track ids on their way through selection, batches, supervision and a tracker."""

import csv
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.test_decoder import LEVELS


def pair(**options):
    return bc.Detections([[2, 3, 30, 20], [9, 5, 60, 40]], [0.9, 0.4], [1, 0], **options)


def test_names_are_shared_and_track_ids_selected():
    found = pair(names=["cat", "dog"], track_id=[7, 2**40])
    batch = bc.DetectionBatch.join([found, found[:0], found[[1]]])
    for other in found[found.score < 0.5], found[1:].drop_empty(), batch[2]:
        assert other.names is found.names
        assert other.track_id.tolist() == [2**40]
    copy = pickle.loads(pickle.dumps(batch))[0]
    assert (copy.names, copy.track_id.tolist()) == ({0: "cat", 1: "dog"}, [7, 2**40])
    assert batch.columns()["track_id"].tolist() == [7, 2**40, 2**40]


def test_a_decoder_shares_its_names():
    decoder = bc.BoxDecoder("yolov8", planted.MODEL, names=["cat", "dog"])
    first, second = (decoder(LEVELS, *planted.MODEL) for _ in range(2))
    assert first.names == {0: "cat", 1: "dog"} and first.names is second.names


def test_joining_merges_names_unless_they_disagree():
    frames = [pair(names={0: "cat"}), pair(), pair(names={1: "dog"})]
    assert bc.DetectionBatch.join(frames).names == {0: "cat", 1: "dog"}
    with pytest.raises(ValueError, match="class 0, found 'cat' and 'cow'"):
        bc.DetectionBatch.join([*frames, pair(names=["cow"])])


def test_an_empty_frame_joins_any_others():
    batch = bc.DetectionBatch.join([pair()[:0], pair(track_id=[4, 5])])
    assert [frame.track_id.tolist() for frame in batch] == [[], [4, 5]]


@pytest.mark.parametrize("size", [(64, 48), (160, 160)])
@pytest.mark.parametrize("rows", [slice(None), slice(0)])
def test_everything_comes_back_from_supervision(size, rows):
    supervision = pytest.importorskip("supervision")
    rng = np.random.default_rng(0)
    found = pair(
        masks=rng.integers(0, 256, (2, 9, 9)),
        keypoints=rng.random((2, 5, 3)),
        obb=[[10, 20, 8, 4, 0.5], [30, 20, 3, 9, -2]],
        track_id=[7, 8],
        names=["cat", "dog"],
        size=size,
    )[rows]
    theirs = found.to_supervision()
    points = supervision.KeyPoints.from_detections(theirs)
    np.testing.assert_array_equal(points.xy, found.keypoints[..., :2])
    back = bc.Detections.from_supervision(theirs)
    assert (list(back), back.size) == (list(found), size)
    assert back.names == (found.names if len(found) else {})
    np.testing.assert_array_equal(back.track_id, found.track_id)
    np.testing.assert_array_equal(back.keypoints, found.keypoints)
    np.testing.assert_array_equal(back.source_masks(), found.source_masks())
    np.testing.assert_allclose(back.obb, found.obb, atol=1e-5)


def test_bare_boxes_from_supervision_and_wrong_arguments():
    supervision = pytest.importorskip("supervision")
    theirs = supervision.Detections(np.array([[1.0, 2, 3, 4]]))
    assert list(bc.Detections.from_supervision(theirs)) == [(1, 2, 3, 4, 1, 0)]
    theirs.mask = np.ones((1, 6, 8), bool)
    with pytest.raises(ValueError, match=r"found \(8, 6\)"):
        bc.Detections.from_supervision(theirs, (6, 8))
    with pytest.raises(TypeError, match="supervision's"):
        bc.Detections.from_supervision(pair())


def test_the_tracking_example_follows_two_objects(tmp_path, monkeypatch):
    pytest.importorskip("trackers")
    frames = [pair()[:0]]
    for x in range(0, 40, 4):
        boxes = [[x, 10, x + 50, 60], [300 - x, 100, 350 - x, 150]]
        both = bc.Detections(boxes, [0.9, 0.8], [0, 1])
        frames.append(both[::-1] if x % 8 else both)
    (tmp_path / "in").write_bytes(b"".join(bc.encode(frame, capacity=2) for frame in frames))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["track.py", "in", "52", "640", "480", "out.csv"])
    runpy.run_path(str(Path(__file__).parents[1] / "examples/track.py"), run_name="__main__")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    tracks = {(row["class_id"], row["track_id"]) for row in rows if int(row["frame"]) > 2}
    assert len(rows) == 20
    assert len(tracks) == len({track for _, track in tracks} - {"-1"}) == 2
