"""One run of `detect`. A model's time is dear, so the frames done are kept however it ends."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

import click

import bbox_codec as bc

from .._io import STOP_SIGNALS, Outputs, Sink, compressing, handling, is_stream, tracked
from ..errors import FormatError
from . import _options
from ._capture import unused_name
from ._messages import describe
from ._sources import Draw, Source


class Job:
    def __init__(
        self,
        detector: "bc.Detector",
        source: Source,
        draw: str | None,
        output: str | None,
        format: Any,
        capacity: int | None,
        **text_options: Any,
    ) -> None:
        self._detector = detector
        self._source = source
        self._draw = draw
        self._output = None if output == "-" else output
        self._format = format or _options.format_of(self._output)
        self._capacity = capacity
        self._text_options = text_options | {
            "image_ids": self._image_ids(text_options["image_ids"])
        }
        self._frames = 0
        self._boxes_left_out = 0
        self._payload_size: int | None = None
        self._stop_signal: int | None = None
        self._fault: Exception | None = None
        self._check_outputs()

    def run(self) -> None:
        """After a stop the outputs hold the frames so far. After a fault those are beside them."""
        start = time.perf_counter()
        with handling(STOP_SIGNALS, self._stop), Outputs() as outputs:
            self._write(outputs)
            if not self._frames:  # nothing came, so older files stay
                raise self._fault or SystemExit(128 + (self._stop_signal or 0))
            kept_in = self._divert(outputs) if self._fault else []
        if self._fault:
            places = f" are in {' and '.join(kept_in)}" if kept_in else " were written"
            raise FormatError(
                f"{describe(self._fault)}; the frames before that{places}{self._loss()}"
            )
        self._report(time.perf_counter() - start)
        if self._stop_signal:
            sys.exit(128 + self._stop_signal)

    def _check_outputs(self) -> None:
        if self._format == "payload" and self._source.picture_names:
            raise click.UsageError("a payload cannot name its picture: choose another --format")
        if self._format == "payload" and not self._output and sys.stdout.isatty():
            raise click.UsageError("a payload is binary: write it to a file with -o")
        both = self._draw and self._output
        if both and os.path.realpath(self._draw or "") == os.path.realpath(self._output or ""):
            raise click.UsageError("--draw and --output are the same file")

    def _image_ids(self, given: Any) -> Any:
        """COCO's rows name a picture only by its id, which COCO's own file names are."""
        names = self._source.picture_names
        if given is not None or not names or self._format != "coco":
            return 0 if given is None else given
        stems = [os.path.splitext(name)[0] for name in names]
        ids = [int(stem) for stem in stems if stem.isdecimal()]
        if len(set(ids)) != len(names):
            raise click.UsageError(
                "the pictures' names are not all different numbers, so coco needs --image-ids, "
                "in the order of the sorted names"
            )
        return ids

    def _stop(self, signal_number: int) -> None:
        if self._stop_signal:  # asked twice, as when a source has stalled
            sys.exit(128 + signal_number)
        self._stop_signal = signal_number

    def _write(self, outputs: Outputs) -> None:
        with ExitStack() as stack:
            sink: Sink = sys.stdout.buffer
            if self._output:
                file = stack.enter_context(outputs.open(self._output))
                sink = stack.enter_context(compressing(file, self._output))
            draw = None
            if self._draw:
                draw = stack.enter_context(self._source.drawing(self._draw, outputs))
            results = self._results(draw)
            rows_fill_the_terminal = not self._output and sys.stdout.isatty()
            if not rows_fill_the_terminal:
                results = tracked(results, " frames", self._source.count)
            if self._format == "payload":
                for found in results:
                    sink.write(self._payload_of(found))
            elif first := list(islice(results, 1)):  # an unreadable source must print no header
                names = self._source.picture_names
                bc.export.write(
                    chain(first, results), sink, self._format, pictures=names, **self._text_options
                )

    def _results(self, draw: Draw | None) -> Iterator["bc.Detections"]:
        for frame in self._frames_until_the_end():
            found = self._source.detect(self._detector, frame)
            if draw:
                draw(frame, found)
            self._frames += 1
            yield found

    def _frames_until_the_end(self) -> Iterator[Any]:
        try:
            for frame in self._source:
                if self._stop_signal:
                    return
                yield frame
        except (FormatError, OSError) as fault:
            self._fault = fault

    def _payload_of(self, found: "bc.Detections") -> bytes:
        """A recording's frames must have one size, so by default each has room for `top_k`."""
        capacity = self._capacity
        if capacity is None:
            capacity = len(found) if self._source.count == 1 else self._detector.decoder.top_k or 0
        self._boxes_left_out += max(len(found) - capacity, 0)
        payload = bc.encode(found[:capacity], capacity=capacity)
        if self._payload_size not in (None, len(payload)):
            raise ValueError(
                f"frame {self._frames - 1} needs {len(payload)} bytes, and those before it "
                f"{self._payload_size}, so they cannot be one recording"
            )
        self._payload_size = len(payload)
        return payload

    def _divert(self, outputs: Outputs) -> list[str]:
        """Gives new names to files that lack frames, and returns where the frames are."""
        is_folder = bool(self._source.picture_names)
        places = []
        for path in filter(None, [self._output, None if is_folder else self._draw]):
            places.append(path if is_stream(path) else unused_name(path))
            if places[-1] != path:
                outputs.divert(path, places[-1])
        return [*places, self._draw] if is_folder and self._draw else places

    def _loss(self) -> str:
        if not self._boxes_left_out:
            return ""
        return (
            f"; {self._boxes_left_out} of the weakest boxes did not fit --capacity {self._capacity}"
        )

    def _report(self, seconds: float) -> None:
        """Silent in a script, unless something was left out."""
        if not self._boxes_left_out and (self._frames == 1 or not sys.stderr.isatty()):
            return
        summary = f"{self._frames} frames in {seconds:.1f} s, {self._frames / seconds:.1f} a second"
        if self._payload_size:
            summary += f"; read them with --frame-size {self._payload_size}"
        print(f"bbox-codec: {summary}{self._loss()}", file=sys.stderr)
