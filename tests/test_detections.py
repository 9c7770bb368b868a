import pickle
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc


def sample():
    xyxy = [[0, 0, 5, 5], [2, 2, 2, 9], [1, 2, 3, 4]]
    return bc.Detections(
        xyxy, [0.25, 0.5, 0.75], [1, 2, 3], obb=np.arange(15).reshape(3, 5), size=(9, 9)
    )


def test_selection_carries_every_array():
    found = sample()
    for chosen in found[found.score != 0.5], found[::2], found[[0, 2]], found.drop_empty():
        assert (chosen.class_id.tolist(), chosen.obb[:, 0].tolist(), chosen.size) == (
            [1, 3],
            [0, 10],
            (9, 9),
        )
    assert found[-1] == bc.Box(1, 2, 3, 4, 0.75, 3)
    assert len(found[[]]) == 0
    with pytest.raises(IndexError):
        found[3]


def test_the_constructor_copies_and_checks():
    xyxy = np.zeros((1, 4), np.float32)
    assert not np.shares_memory(bc.Detections(xyxy, [1], [0]).xyxy, xyxy)
    for score, class_id in ([1, 2], [0]), ([1], [0.5]), ([1], [2**31]):
        with pytest.raises(ValueError):
            bc.Detections(xyxy, score, class_id)
    with pytest.raises(ValueError, match="masks"):
        bc.Detections(xyxy, [1], [0], masks=np.full((1, 2, 2), 0.7))


def test_results_pickle_and_print():
    batch = pickle.loads(pickle.dumps(bc.DetectionBatch.join([sample(), sample()[:1]])))
    assert [list(frame) for frame in batch] == [list(sample()), list(sample())[:1]]
    assert batch.columns()["frame"].tolist() == [0, 0, 0, 1]
    assert repr(batch) == "<DetectionBatch: 4 boxes, obb 5 in 2 frames>"
    assert "score 0.750  class 3" in repr(pickle.loads(pickle.dumps(sample())))
    error = pickle.loads(pickle.dumps(bc.FormatError("bad", file="a", frame=1, byte=2)))
    assert str(error) == "a: frame 1, byte 2: bad"


@given(
    st.integers(8, 600),
    st.integers(8, 60),
    st.sampled_from(get_args(bc.Resize)),
    st.integers(0, 99),
)
def test_source_masks_agree_with_plain_interpolation(width, height, resize, seed):
    rng = np.random.default_rng(seed)
    mask = rng.integers(0, 256, (12, 16))
    box = np.sort(rng.uniform(0, [width, height], (2, 2)), axis=0).ravel()
    placement = bc.Placement.fit((width, height), (64, 48), resize)
    found = bc.Detections([box], [1], [0], masks=[mask], size=(width, height))

    xs, ys = np.arange(width) + 0.5, np.arange(height) + 0.5
    (gain_x, gain_y), (pad_x, pad_y) = placement
    rows = np.array([np.interp((xs * gain_x + pad_x) / 4 - 0.5, range(16), row) for row in mask])
    values = np.array([np.interp((ys * gain_y + pad_y) / 4 - 0.5, range(12), c) for c in rows.T]).T
    inside = np.outer((ys >= box[1]) & (ys < box[3]), (xs >= box[0]) & (xs < box[2]))
    clear = abs(values - 127.5) > 1e-3
    (masks,) = found.source_masks(placement, (64, 48))
    np.testing.assert_array_equal(masks[clear], ((values > 127.5) & inside)[clear])


def test_source_masks_say_what_is_missing():
    found = bc.Detections([[0, 0, 1, 1]], [1], [0], masks=np.ones((1, 4, 4)))
    with pytest.raises(ValueError, match="size"):
        found.source_masks()
    found.size = 9, 9
    with pytest.raises(ValueError, match="model_size"):
        found.source_masks(bc.Placement())
    with pytest.raises(ValueError, match="no masks"):
        sample().source_masks()


def test_a_tensor_of_one_value_is_a_mask_or_a_list_of_rows():
    torch = pytest.importorskip("torch")
    found = bc.Detections([[1, 2, 3, 4]], [0.5], [7])
    assert [len(found[torch.tensor([keep])]) for keep in (True, False)] == [1, 0]
    assert found[torch.tensor([0])].class_id.tolist() == [7]
    assert found[torch.tensor(0)].class_id == 7


def test_empty_results_share_nothing():
    first = bc.decode(bytes(4), 9, 9)
    first.xyxy.shape = (0,)
    first.score.flags.writeable = False
    second = bc.decode(bytes(4), 9, 9)
    assert (second.xyxy.shape, second.score.flags.writeable) == ((0, 4), True)


@pytest.mark.parametrize(
    "arrange", [np.array, np.asfortranarray, lambda rows: rows.repeat(2, 1)[:, ::2]]
)
def test_any_memory_order_drops_selects_and_encodes_alike(arrange):
    xyxy = np.float32([[0.5, 1.5, 2.5, 9], [3, 0, 3, 5], [0, 4, 5, 2], [-7, 1, 8, 2]])
    found = bc.Detections(xyxy, [1, 2, 3, 4], [5, 6, 7, 8])
    found.xyxy = arrange(xyxy)
    assert found.drop_empty().xyxy.tolist() == xyxy[[0, 3]].tolist()
    assert found[found.score > 2].xyxy.tolist() == xyxy[2:].tolist()
    assert bc.decode(bc.encode(found)).xyxy.tolist() == np.rint(xyxy).tolist()


@pytest.mark.parametrize("extra", [{"track_id": [1]}, {"keypoints": np.zeros((1, 3, 3))}])
def test_frames_of_two_layouts_are_not_joined_in_either_order(extra):
    plain = bc.Detections([[0, 0, 1, 1]], [1], [0])
    richer = bc.Detections([[0, 0, 1, 1]], [1], [0], **extra)
    for frames in [plain, richer], [richer, plain]:
        with pytest.raises(ValueError, match="one layout, found boxes and boxes, "):
            bc.DetectionBatch.join(frames)


@pytest.mark.parametrize("sizes", [[], [None], [(3, 4)] * 2, [(3, 4), None], [(3, 4), (4, 3)]])
def test_joined_frames_keep_their_sizes(sizes):
    frames = [bc.Detections([[0, 0, 1, n]], [1], [n], size=size) for n, size in enumerate(sizes)]
    batch = bc.DetectionBatch.join(frames)
    assert [(list(each), each.size) for each in batch] == [(list(f), f.size) for f in frames]


def test_dropping_no_box_still_copies():
    found = bc.Detections([[0, 0, 1, 1]], [1], [0], size=(3, 4))
    for names in None, {0: "a"}:
        if names:
            found.names = names
        kept = found.drop_empty()
        assert (list(kept), kept.size, kept.names) == (list(found), (3, 4), names)
        for name in "xyxy", "score", "class_id":
            assert not np.shares_memory(getattr(kept, name), getattr(found, name))
