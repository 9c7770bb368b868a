"""The command that prints a payload's boxes."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import IO, Any

import click

import bbox_codec as bc

from . import _options
from ._results import write_results


@click.command()
@click.argument("file", type=click.File("rb", lazy=False))
@click.option(
    "--size", type=_options.parse_size, metavar="WxH", help="Clamp boxes to the source's size."
)
@_options.payload_options
@_options.min_score_option
@_options.format_option(*_options.TEXT_FORMATS)
@_options.text_options
def decode(
    file: IO[bytes], size: tuple[int, int] | None, frame_size: Any, kind: Any, **text: Any
) -> None:
    """Print the boxes in a payload or a recording.

    FILE may be - for standard input.
    """
    width, height = size or (None, None)
    _mention_what_is_left_out(kind, **text)
    if frame_size is None:
        write_results(bc.read_payload(file, width, height, kind=kind), **text)
        return
    read = partial(bc.read_recording, width=width, height=height, frame_size=frame_size, kind=kind)
    if not file.seekable() and text["output"] not in (None, "-"):
        _capture(file, read, **text)
        return
    batches = read(file)
    rows_fill_the_terminal = text["output"] is None and sys.stdout.isatty()
    write_results(batches if rows_fill_the_terminal else _with_progress(batches, file), **text)


def _mention_what_is_left_out(
    kind: str, output: str | None, format: str | None, extras: bool, **_: Any
) -> None:
    """A terminal shows what it got, but a file may be taken for all that the payloads held."""
    if output in (None, "-") or extras or (format or _options.format_of(output)) == "coco":
        return
    if "pose" in kind:
        warnings.warn("keypoints are left out: `extras` adds them", stacklevel=1)
    if "segmentation" in kind:
        warnings.warn("masks are left out: `format='coco'` keeps them", stacklevel=1)


def _capture(
    file: IO[bytes],
    read: Callable[..., Iterable[Any]],
    output: str,
    format: Any,
    labels: str | None,
    **options: Any,
) -> None:
    from .._io import stoppable
    from ._capture import write_capture

    format = format or _options.format_of(output)
    names = _options.names_in(labels)
    write = partial(bc.export.write, format=format, names=names, **options)
    with stoppable(file) as source:
        write_capture(_with_progress(read(source), file), write, output)
    if source.stop_signal:
        sys.exit(128 + source.stop_signal)


def _with_progress(batches: Iterable[Any], file: IO[bytes]) -> Iterable[Any]:
    from .._io import tracked

    if not file.seekable():
        return tracked(batches, " frames", weigh=len)
    position = 0

    def bytes_read(_: object) -> int:
        nonlocal position
        before = position
        position = file.tell()
        return position - before

    return tracked(batches, "B", os.fstat(file.fileno()).st_size, bytes_read)
