"""Commands that turn a detector's output into boxes."""

import os
import sys
from collections.abc import Iterable
from typing import IO, Any

import click

import bbox_codec as bc

from . import _options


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
    """Print the boxes in a payload or a recording. FILE may be - for standard input."""
    _options.refuse_to_replace_input(text["output"], file.fileno(), text["labels"])
    width, height = size or (None, None)
    if frame_size is None:
        _write_text(bc.read_payload(file, width, height, kind=kind), **text)
        return
    batches = bc.read_recording(file, width, height, frame_size=frame_size, kind=kind)
    rows_fill_the_terminal = text["output"] is None and sys.stdout.isatty()
    _write_text(batches if rows_fill_the_terminal else _with_progress(batches, file), **text)


def _with_progress(batches: Iterable[Any], file: IO[bytes]) -> Iterable[Any]:
    from .._progress import tracked

    if not file.seekable():
        return tracked(batches, " frames", weigh=len)
    position = 0

    def bytes_read(_: object) -> int:
        nonlocal position
        before, position = position, file.tell()
        return position - before

    return tracked(batches, "B", os.fstat(file.fileno()).st_size, bytes_read)


def _write_text(
    results: Any, output: str | None, format: Any, labels: str | None, **options: Any
) -> None:
    target = sys.stdout.buffer if output in (None, "-") else output
    names = _options.names_in(labels)
    bc.export.write(
        results, target or "", format or _options.format_of(output), names=names, **options
    )
