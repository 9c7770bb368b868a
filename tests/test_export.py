import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc

floats = st.floats(width=32, allow_nan=False, allow_infinity=False) | st.floats(0, 1, width=32)


def text_of(results, format, **options):
    out = io.BytesIO()
    bc.export.write(results, out, format, **options)
    return out.getvalue().decode()


def boxes(*class_ids):
    return bc.Detections([[1, 2, 4, 8]] * len(class_ids), [0.3] * len(class_ids), class_ids)


@given(st.lists(st.tuples(*[floats] * 5, st.integers(-(2**31), 2**31 - 1)), max_size=5))
def test_numbers_read_back_exactly(rows):
    found = bc.Detections([r[:4] for r in rows], [r[4] for r in rows], [r[5] for r in rows])
    as_json = [list(json.loads(line).values()) for line in text_of(found, "jsonl").splitlines()]
    as_csv = list(csv.reader(io.StringIO(text_of(found, "csv"))))[1:]
    for table in as_json, as_csv:
        assert [(*np.float32([float(v) for v in row[1:6]]), int(row[6])) for row in table] == rows


def test_each_format():
    frames, names = [boxes(0), boxes(), boxes(5)], ["cat"]
    assert text_of(frames, "csv", names=names) == (
        'frame,x1,y1,x2,y2,score,class_id,class_name\n0,1.0,2.0,4.0,8.0,0.3,0,"cat"\n2,1.0,2.0,4.0,8.0,0.3,5,\n'
    )
    assert json.loads(text_of(frames, "jsonl", names=names).splitlines()[1])["class_name"] is None
    assert text_of(frames, "table").splitlines()[2].split() == [
        "2",
        "1.0",
        "2.0",
        "4.0",
        "8.0",
        "0.300",
        "5",
    ]
    coco = json.loads(text_of(frames, "coco", image_ids=[7, 8, 20], category_ids=1))
    assert coco[1] == {"image_id": 20, "category_id": 6, "bbox": [1, 2, 3, 6], "score": 0.3}
    assert (json.loads(text_of([], "coco")), text_of([], "jsonl")) == ([], "")
    with pytest.raises(ValueError, match="class 5 has no id"):
        text_of(frames, "coco", category_ids=[1, 2])


def test_min_score_keeps_an_equal_score():
    assert [len(text_of(boxes(0), "jsonl", min_score=s).splitlines()) for s in (0.3, 0.31)] == [
        1,
        0,
    ]


def test_extras():
    found = bc.Detections(
        [[1, 2, 4, 8]], [1], [0], keypoints=[[[3, 4, np.nan]]], obb=[[1, 2, 3, 4, 5]]
    )
    row = json.loads(text_of(found, "jsonl", extras=True))
    assert (row["angle"], row["kp0_y"], row["kp0_v"]) == (5, 4, None)
    assert len(json.loads(text_of(found, "jsonl"))) == 7


def test_names_stay_text():
    names = ["=1+1", ' @a,"b"', "\x1b[2Jé\n"]
    found = boxes(0, 1, 2)
    rows = csv.DictReader(io.StringIO(text_of(found, "csv", names=names)))
    assert [row["class_name"] for row in rows] == ["'=1+1", '\' @a,"b"', r"\x1b[2Jé\n"]
    assert [
        json.loads(line)["class_name"] for line in text_of(found, "jsonl", names=names).splitlines()
    ] == names
    assert "\x1b" not in text_of(found, "table", names=names)


def test_joiners_and_odd_spaces_are_not_controls():
    assert "a\u200cb\xa0c" in text_of(boxes(0), "csv", names=["a\u200cb\xa0c"])


def test_long_output_is_whole():
    assert [
        row["category_id"] for row in json.loads(text_of(boxes(*range(50000)), "coco"))
    ] == list(range(50000))


@pytest.mark.parametrize("text", ["\ufeffcafé\r\na b \r\n\r\n", "café\ra b", "café\na b\n"])
def test_names_files_as_people_save_them(tmp_path, text):
    (tmp_path / "names").write_bytes(text.encode())
    assert bc.export.read_names(tmp_path / "names") == {0: "café", 1: "a b"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a\ncafé".encode("cp1252"), "line 2: .*UTF-8"),
        ("a".encode("utf-16-le"), "UTF-8"),
        (b"a\n\nb", "line 2: .*blank"),
    ],
)
def test_unclear_names_files(tmp_path, data, cause):
    (tmp_path / "names").write_bytes(data)
    with pytest.raises(bc.FormatError, match=cause):
        bc.export.read_names(tmp_path / "names")


def frame_numbers(results):
    return [row["image_id"] for row in json.loads(text_of(results, "coco"))]


def recording(start, stop):
    data = bc.encode(boxes(0)) * 9
    return list(bc.read_recording(data, frame_size="packed", start=start, stop=stop))


def test_frames_count_on_across_batches():
    batch = bc.DetectionBatch.join([boxes(0), boxes(0)])
    assert frame_numbers([batch, boxes(0), batch]) == [0, 1, 2, 3, 4]
    assert batch.first_frame == 0


def test_a_recording_keeps_its_numbers_unless_they_are_taken():
    assert frame_numbers([*recording(5, 7), *recording(1, 2), boxes(0)]) == [5, 6, 1, 7]
    assert frame_numbers([*recording(0, 2), *recording(0, 1), *recording(1, 3)]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "format"), [("a.CSV", "csv"), ("a.json", "coco"), ("a.csv.txt", "jsonl")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, format):
    bc.export.write(boxes(0), tmp_path / name)
    assert (tmp_path / name).read_text() == text_of(boxes(0), format)


def test_rows_never_shift_under_their_header():
    rotated = bc.Detections([[1, 2, 4, 8]], [1], [0], obb=[[1, 2, 3, 4, 5]])
    with pytest.raises(ValueError, match="frame 1 has boxes, obb"):
        text_of([boxes(0), rotated], "csv", extras=True)


def test_floats_have_the_fewest_digits_that_read_back():
    rng = np.random.default_rng(0)
    values = np.float32([*10 ** rng.uniform(-5.9, 6, 20_000), *2.0 ** np.arange(-19, 20)])
    values = np.concatenate([values, values.round(2), np.float32(range(10_100))])
    found = bc.Detections(np.zeros((len(values), 4)), values, np.arange(len(values)))
    rows = list(csv.DictReader(io.StringIO(text_of(found, "csv"))))
    assert [row["class_id"] for row in rows] == list(map(str, range(len(values))))
    written = [row["score"] for row in rows]
    np.testing.assert_array_equal(np.float32(written), values)
    shortest = [np.format_float_positional(value, trim="0") for value in values]
    assert list(map(len, written)) == list(map(len, shortest))


def test_a_table_rounds_up_into_the_whole_part():
    found = bc.Detections([[9.96, -0.26, 0.04, 123456.7]], [0.9996], [-(2**31)])
    cells = text_of(found, "table").splitlines()[1].split()
    assert cells == ["0", "10.0", "-0.3", "0.0", "123456.7", "1.000", "-2147483648"]


def test_rows_of_very_many_columns():
    points = np.arange(2 * 400 * 3).reshape(2, 400, 3)
    found = bc.Detections([[1, 2, 4, 8]] * 2, [1, 1], [0, 0], keypoints=points)
    rows = json.loads(text_of(found, "coco"))
    assert [row["keypoints"] for row in rows] == points.reshape(2, -1).tolist()


def test_each_frame_brings_its_own_names_and_track_ids():
    cat = bc.Detections([[1, 2, 4, 8]], [1], [0], names={0: "cat"}, track_id=[7])
    dog = bc.Detections([[1, 2, 4, 8]], [1], [1], names={1: "dog"}, track_id=[-1])
    frames = [boxes(), cat, boxes(), dog]
    rows = csv.DictReader(io.StringIO(text_of(frames, "csv")))
    assert [(row["frame"], row["track_id"], row["class_name"]) for row in rows] == [
        ("1", "7", "cat"),
        ("3", "-1", "dog"),
    ]
    assert [row["track_id"] for row in json.loads(text_of(frames, "coco"))] == [7, -1]
    assert json.loads(text_of(cat, "jsonl", names=["lynx"]))["class_name"] == "lynx"
    assert text_of(boxes(), "csv") == "frame,x1,y1,x2,y2,score,class_id\n"


def test_what_a_format_cannot_hold_is_said():
    rotated = bc.Detections([[1, 2, 4, 8]], [1], [0], obb=[[1, 2, 3, 4, 5]])
    with pytest.warns(UserWarning, match="rotated boxes") as caught:
        text_of([rotated, rotated], "coco")
    assert len(caught) == 1
    masked = bc.Detections([[1, 2, 4, 8]], [1], [0], masks=np.ones((1, 4, 4), bool))
    with pytest.warns(UserWarning, match="cannot hold masks"):
        text_of(masked, "csv", extras=True)
    with pytest.raises(ValueError, match="size, which is unknown"):
        text_of(masked, "coco")
