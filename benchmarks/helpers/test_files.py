"""The smaller functions on files, beside the library call that each stands in for."""

import io
import itertools
import json
import struct
import tarfile
from fractions import Fraction

import av
import cv2
import numpy as np

import bbox_codec as bc
from bbox_codec.detector.video import VideoFrame, VideoReader, write_video
from benchmarks.frames.inputs import frames
from benchmarks.parts import REST
from benchmarks.payloads import peers
from benchmarks.payloads.inputs import mixed_frames, payload_of
from benchmarks.race import Race, pool, race
from benchmarks.yolo.inputs import TWELVE_MEGAPIXELS, USUAL, data_set, label_rows

READING = "._io.Stream.read_some"
OPENING = "opening, and looking for compression"


def files(folder, write, megabytes_each, suffix=""):
    paths = (str(folder / f"{number}{suffix}") for number in itertools.count())

    def make(rng):
        path = next(paths)
        write(path, rng)
        return path

    return pool(make, megabytes_each)


def content_of(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()


def saving(make):
    def write(path, rng):
        with open(path, "wb") as file:
            file.write(make(rng))

    return write


@race("`read_payload`, up to {most:,} boxes", most=[30, 30_000])
def test_read_payload(folder, most):
    return Race(
        files(folder, saving(lambda rng: payload_of(rng, 1, most)), 0.1 + 24e-6 * most),
        lambda path: bc.read_payload(path, 1280, 720),
        {"NumPy": lambda path: peers.decode(content_of(path), (1280, 720))},
        parts={OPENING: REST, "reading": READING, "decoding": ".wire._recording.decode"},
    )


@race("`count_frames`, {frames:,} packed frames", frames=[30, 20_000])
def test_count_frames(folder, frames):
    def packed(rng):
        return b"".join(map(bc.encode, bc.decode_batch(mixed_frames(rng, frames))))

    def by_hand(path):
        data = content_of(path)
        start = count = 0
        while start < len(data):
            start += 4 + 24 * int.from_bytes(data[start : start + 4], "little")
            count += 1
        return count

    inputs = files(folder, saving(packed), 0.1 + 0.0012 * frames)
    return Race(
        inputs,
        lambda path: bc.count_frames(path, frame_size="packed"),
        {"a loop": by_hand},
        parts={OPENING: REST, "reading": READING, "splitting": ".wire._recording.split"},
    )


@race("`read_heads`, {shape}", shape=[(1, 300, 6), (1, 84, 8400)])
def test_read_heads(folder, shape):
    def write(path, rng):
        np.save(path, rng.random(shape, np.float32))

    inputs = files(folder, write, 0.1 + 4e-6 * np.prod(shape), ".npy")
    return Race(
        inputs,
        bc.boxdecode.read_heads,
        {"NumPy": lambda path: [np.load(path)]},
        parts={"NumPy's own reading": "numpy.fromfile numpy.lib.format.read_array_header_1_0"},
    )


@race("`read_archive`, with a model of {megabytes} MB", megabytes=[1, 30])
def test_read_archive(folder, megabytes):
    def write(path, rng):
        members = {
            "model.elf": rng.integers(0, 64, megabytes * 2**20, np.uint8).tobytes(),
            "boxdecoder.json": json.dumps({"topk": int(rng.integers(1, 300))}).encode(),
        }
        with tarfile.open(path, "w:gz", compresslevel=1) as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    def with_tarfile(path):
        with tarfile.open(path) as archive:
            member = next(member for member in archive if member.name.endswith(".json"))
            return {"top_k": json.load(archive.extractfile(member))["topk"]}

    inputs = files(folder, write, 8 * megabytes)
    return Race(
        inputs,
        bc.boxdecode.read_archive,
        {"tarfile": with_tarfile},
        parts={"inflating": "._io._compression.Decompressor.readinto"},
    )


@race("`idx.read_header`")
def test_idx_header(folder):
    def write(path, rng):
        bc.idx.write(path, np.zeros(rng.integers(1, 30, 3), np.uint8))

    def by_hand(path):
        with open(path, "rb", buffering=0) as file:
            return struct.unpack(">4x3I", file.read(16))

    return Race(
        files(folder, write, 0.1),
        lambda p: bc.idx.read_header(p).shape,
        {"struct": by_hand},
        parts={OPENING: REST, "the header": ".idx._format._read_header"},
    )


@race("`read_names`, {count:,} classes", count=[80, 20_000])
def test_read_names(folder, count):
    def names(rng):
        return "\n".join(f"class {number}" for number in rng.permutation(count)).encode()

    def by_hand(path):
        return dict(enumerate(content_of(path).decode().splitlines()))

    def read(by_id):
        return {"text": np.frombuffer(repr(by_id).encode(), np.uint8)}

    inputs = files(folder, saving(names), 0.1 + 1e-4 * count, ".txt")
    return Race(
        inputs,
        bc.yolo.read_names,
        {"`splitlines`": by_hand},
        parts={"reading": "._io._text.read_text", "splitting and checking lines": REST},
        read=read,
    )


@race("`write_labels`, up to {most:,} rows", most=[15, 4000])
def test_write_labels(folder, most):
    path = str(folder / "labels.txt")

    def by_hand(rows):
        with open(path, "w") as file:
            file.writelines(f"{int(c)} {x} {y} {w} {h}\n" for c, x, y, w, h in rows.tolist())

    return Race(
        pool(lambda rng: label_rows(rng, rng.integers(1, most + 1)), 0.3 + most / 4000),
        lambda rows: bc.yolo.write_labels(path, rows),
        {"f-strings": by_hand},
        parts={
            "a draft that is synced and renamed": "._io.Outputs._open_draft ._io.Outputs._commit"
        },
        read=lambda _: {"rows": np.loadtxt(path, ndmin=2)},
        tolerance={"rows": 1e-7},  # we write the digits of float32
    )


@race("`read_picture`, a JPEG of {size[0]}x{size[1]}", size=[USUAL, TWELVE_MEGAPIXELS])
def test_read_picture(folder, size):
    def with_opencv(path):
        return np.stack(cv2.split(cv2.imread(path))[::-1])

    paths = sorted((data_set(folder, 64 if size == USUAL else 2, size) / "images").iterdir())
    return Race(
        list(map(str, paths)),
        bc.yolo.read_picture,
        {"OpenCV": with_opencv},
        parts={"the codec": "simplejpeg.decode_jpeg"},
    )


def moving_picture(rng, size):
    picture = cv2.resize(rng.integers(0, 256, (30, 40, 3), np.uint8), size)
    return (np.roll(picture, 4 * number, axis=1) for number in range(30))


@race("`VideoReader`, 30 frames of {size[0]}x{size[1]}", size=[(640, 480), (1920, 1080)])
def test_video(folder, size):
    def write(path, rng):
        with av.open(path, "w") as container:
            stream = container.add_stream("h264", 30, width=size[0], height=size[1])
            for moved in moving_picture(rng, size):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(moved, "bgr24")))
            container.mux(stream.encode())

    def ours(path):
        with VideoReader(path) as reader:
            yield from (frame.pixels[0] for frame in reader)

    def with_pyav(path):
        with av.open(path) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            for frame in container.decode(video=0):
                plane = frame.planes[0]
                yield np.frombuffer(plane, np.uint8).reshape(size[1], -1)[:, : size[0]]

    def read(planes):
        return {"brightness": np.array(list(planes))}

    return Race(
        files(folder, write, 32, ".mp4"),
        ours,
        {"PyAV": with_pyav},
        parts={"our views of the planes": ".detector._video_in._upright", "FFmpeg": REST},
        read=read,
        stream=True,
    )


@race("`write_video`, 30 frames of {size[0]}x{size[1]}", size=[(640, 480), (1920, 1080)])
def test_write_video(folder, size):
    path = str(folder / "out.mp4")
    frame_time = Fraction(1, 30)

    def with_pyav(frames):
        with av.open(path, "w", options={"movflags": "+faststart"}) as container:
            options = {"preset": "veryfast", "crf": "21", "bf": "0"}
            stream = container.add_stream("libx264", 30, options, width=size[0], height=size[1])
            stream.codec_context.thread_type = "AUTO"
            to_yuv = av.video.reformatter.VideoReformatter()
            for rgb in frames:
                frame = av.VideoFrame.from_numpy_buffer(rgb, "rgb24")
                frame = to_yuv.reformat(frame, format="yuv420p", dst_colorspace="ITU709")
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

    def ours(frames):
        with write_video(path, like) as writer:
            for number, rgb in enumerate(frames):
                writer.write(rgb, number * frame_time, frame_time)

    def read(_):
        with VideoReader(path) as reader:
            return {"brightness": [cv2.resize(frame.pixels[0], (16, 9)) for frame in reader]}

    clips = pool(lambda rng: list(moving_picture(rng, size)), 32)
    with_pyav(clips[0])
    with VideoReader(path) as like:
        return Race(
            clips,
            ours,
            {"PyAV": with_pyav},
            parts={
                "the codec": ".detector.video.VideoWriter._encode",
                "FFmpeg's colour conversion": ".detector.video.VideoWriter.write",
            },
            read=read,
            tolerance={"brightness": 10},  # the encoder's choices follow the timestamps
        )


@race("`VideoFrame.rgb`, {size[0]}x{size[1]}", size=[(640, 480), (1920, 1080)])
def test_frame_to_rgb(size):
    def frame_of(i420):
        return VideoFrame(i420, "i420", "bt601", "limited", size, Fraction(0), Fraction(1, 30))

    return Race(
        list(map(frame_of, frames(size, "i420"))),
        VideoFrame.rgb,
        {"OpenCV": lambda frame: cv2.cvtColor(frame.pixels, cv2.COLOR_YUV2RGB_I420)},
        parts={"the pass in C, which blends chroma": "._native.frames.Preparation.run"},
        tolerance={"result": 5},  # OpenCV repeats a chroma sample where we blend two
    )
