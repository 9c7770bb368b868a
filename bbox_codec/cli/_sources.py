"""What `detect` reads, and how each kind of source is drawn."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import bbox_codec as bc

from .._io import Outputs, note_inputs
from ..errors import FormatError, needs_extra
from ..pictures.description import is_picture

_DRAWN_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

Draw = Callable[[Any, "bc.Detections"], None]


class Source(Protocol):
    count: int | None  # of frames, if it is known
    picture_names: list[str] | None  # for a folder

    def __iter__(self) -> Iterator[Any]: ...

    def detect(self, detector: "bc.Detector", frame: Any) -> "bc.Detections": ...

    def drawing(self, target: str, outputs: Outputs) -> AbstractContextManager[Draw]: ...


@contextmanager
def open_source(path: str, yuv: dict[str, Any]) -> Iterator[Source]:
    """`yuv` holds what outranks a video's tags."""
    os.stat(path)  # so that a missing file is named before any missing extra
    if os.path.isdir(path):
        yield _Pictures(path, _pictures_in(path))
    elif is_picture(path):
        yield _Pictures(path, None)
    else:
        from ..detector.video import VideoReader

        with VideoReader(path) as reader:
            yield _Video(reader, yuv)


def _pictures_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        files = [entry.name for entry in entries if not entry.is_dir()]
    names = [name for name in files if is_picture(name) and name[0] != "."]
    if not names:
        raise FormatError("expected pictures directly in this folder, found none", file=folder)
    return sorted(names)


class _Pictures:
    """One picture, or those of a folder. A frame is a path and its BGR pixels."""

    def __init__(self, path: str, names: list[str] | None) -> None:
        self.picture_names = names
        self._paths = [os.path.join(path, name) for name in names] if names else [path]
        self.count: int | None = len(self._paths)
        note_inputs(self._paths)

    def __iter__(self) -> Iterator[Any]:
        with needs_extra("images"):
            from ..pictures.files import decode

        for path in self._paths:
            yield path, decode(path)[0]

    def detect(self, detector: "bc.Detector", frame: Any) -> "bc.Detections":
        return detector(frame[1], "bgr")

    @contextmanager
    def drawing(self, target: str, outputs: Outputs) -> Iterator[Draw]:
        """Each picture appears as soon as it is whole, so a long job can be watched."""
        targets = {path: self._target_of(path, target) for path in self._paths}
        for path in targets.values():
            outputs.check(path)

        def draw(frame: Any, found: "bc.Detections") -> None:
            path, bgr = frame
            bc.drawing.draw(bgr, found, color="bgr", in_place=True)
            if self.picture_names:
                os.makedirs(target, exist_ok=True)
            bc.drawing.save(targets[path], bgr[..., ::-1])

        yield draw

    def _target_of(self, path: str, target: str) -> str:
        if not self.picture_names:
            return target
        if (is_picture(target) or target.lower().endswith(".mp4")) and not os.path.isdir(target):
            raise ValueError(f"{target}: expected a folder for `draw`, as the source is one")
        name = os.path.basename(path)
        return os.path.join(
            target, name if name.lower().endswith(_DRAWN_SUFFIXES) else f"{name}.png"
        )


class _Video:
    picture_names: list[str] | None = None

    def __init__(self, reader: Any, yuv: dict[str, Any]) -> None:
        self._reader = reader
        self._yuv = yuv
        self.count: int | None = reader.frame_count

    def __iter__(self) -> Iterator[Any]:
        return (frame._replace(**self._yuv) for frame in self._reader)

    def detect(self, detector: "bc.Detector", frame: Any) -> "bc.Detections":
        return detector(
            frame.pixels, frame.color, yuv_matrix=frame.yuv_matrix, yuv_range=frame.yuv_range
        )

    @contextmanager
    def drawing(self, target: str, outputs: Outputs) -> Iterator[Draw]:
        from ..detector.video import write_video

        with write_video(target, self._reader, outputs) as writer:

            def draw(frame: Any, found: "bc.Detections") -> None:
                drawn = bc.drawing.draw(frame.rgb(), found, in_place=True)
                writer.write(drawn, frame.time, frame.duration)

            yield draw
