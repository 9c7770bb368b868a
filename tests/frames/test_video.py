from fractions import Fraction

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.detector.video import VideoReader, write_video
from tests.frames import videos


def frames_in(path):
    with VideoReader(path) as reader:
        return list(reader)


@pytest.mark.parametrize(
    "form, color",
    [
        ({}, "i420"),
        ({"matrix": 1}, "i420"),
        ({"matrix": 9, "is_full": True}, "i420"),
        ({"pixel_format": "yuv444p", "matrix": 1}, "rgb"),
        ({"pixel_format": "yuv420p10le", "matrix": 1, "is_full": True}, "rgb"),
        ({"pixel_format": "nv12", "codec": "rawvideo"}, "nv12"),
    ],
    ids=str,
)
def test_colours_follow_the_videos_tags(tmp_path, form, color):
    if form.get("matrix") == 9 and videos.av.__version__.startswith("17."):
        pytest.skip("this PyAV cannot write BT.2020")
    rgb = np.full((2, 30, 50, 3), (200, 60, 30), np.uint8)
    first, _ = frames_in(videos.write(tmp_path / "a.mkv", rgb, **form))
    assert (first.color, first.size) == (color, (50, 30))
    assert np.abs(first.rgb() - rgb[0].astype(int)).max() <= 3


def test_a_title_need_not_be_utf_8(tmp_path):
    path = videos.write(tmp_path / "a.avi", videos.reds(3))
    data = path.read_bytes()
    assert b"Lavf" in data  # the tag that names the writer
    path.write_bytes(data.replace(b"Lavf", "café".encode("latin-1")))
    assert len(frames_in(path)) == 3


def test_rates_and_times_are_fractions(tmp_path):
    with VideoReader(videos.write(tmp_path / "a.mp4", videos.reds(3))) as reader:
        *_, last = reader
        ratios = reader.rate, reader.time_base, reader.pixel_aspect, last.time, last.duration
    assert set(map(type, ratios)) == {Fraction}


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phones_video_is_turned_upright(tmp_path, quarters):
    rgb = np.zeros((32, 64, 3), np.uint8)
    rgb[:16, :16] = 255
    (frame,) = frames_in(videos.write(tmp_path / "a.mp4", [rgb], rotation=90 * quarters))
    assert np.array_equal(frame.rgb() > 127, np.rot90(rgb, quarters) > 127)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
def test_a_cut_video_gives_its_first_frames_and_then_says_so(tmp_path, suffix):
    path = videos.write(tmp_path / f"a{suffix}", videos.reds(40))
    whole, data = frames_in(path), path.read_bytes()
    assert len(whole) == 40
    for size in range(len(data) // 2, len(data) * 9 // 10, 997):
        path.write_bytes(data[: size | 1])  # a transport stream may end after any whole packet
        kept = []
        with (
            pytest.raises(bc.FormatError, match="cut short") as caught,
            VideoReader(path) as reader,
        ):
            kept.extend(reader)
        assert 8 < len(kept) == caught.value.frame < 40
        assert all(np.array_equal(a.rgb(), b.rgb()) for a, b in zip(kept, whole))


@pytest.mark.parametrize("data", [b"", b"words\n" * 500, b"\0\0\0\x08ftyp\0\1\0\0mdat" + bytes(99)])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt"])
def test_other_files_are_refused(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(bc.FormatError, match=name):
        frames_in(tmp_path / name)


def test_a_written_video_keeps_its_timing_and_suits_a_browser(tmp_path):
    ticks = [0, 40, 50, 200, 233, 900]
    rgb = np.full((6, 31, 45, 3), (200, 60, 30), np.uint8)
    source = videos.write(tmp_path / "a.mkv", rgb, ticks, "ffv1")
    with VideoReader(source) as reader, write_video(tmp_path / "b.mp4", reader) as writer:
        for frame in reader:
            writer.write(frame.rgb(), frame.time, frame.duration)
    times, frames = zip(*videos.read(tmp_path / "b.mp4"))
    assert times == pytest.approx(np.divide(ticks, 1000))
    assert frames[0].shape == (32, 46, 3)
    assert np.abs(np.subtract(frames, (200, 60, 30))).max() <= 6
    data = (tmp_path / "b.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"avc1", 40) < data.index(b"mdat")
    assert frames_in(tmp_path / "b.mp4")[0][1:4] == ("i420", "bt709", "limited")
