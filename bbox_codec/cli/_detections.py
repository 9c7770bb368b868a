"""Commands that turn a detector's output into boxes."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import IO, Any

import click

import bbox_codec as bc

from . import _options

_USUAL_MODEL_SIZE = (640, 640)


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
    if frame_size is None:
        _write_text(bc.read_payload(file, width, height, kind=kind), **text)
        return
    read = partial(bc.read_recording, width=width, height=height, frame_size=frame_size, kind=kind)
    if not file.seekable() and text["output"] not in (None, "-"):
        _capture(file, read, **text)
        return
    batches = read(file)
    rows_fill_the_terminal = text["output"] is None and sys.stdout.isatty()
    _write_text(batches if rows_fill_the_terminal else _with_progress(batches, file), **text)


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
        before, position = position, file.tell()
        return position - before

    return tracked(batches, "B", os.fstat(file.fileno()).st_size, bytes_read)


def _write_text(
    results: Any,
    output: str | None,
    format: Any,
    labels: str | None,
    packaged_names: Any = None,
    **options: Any,
) -> None:
    target = sys.stdout.buffer if output in (None, "-") else output
    names = _options.names_in(labels) or packaged_names
    bc.export.write(
        results, target or "", format or _options.format_of(output), names=names, **options
    )


@click.command()
@click.argument("heads_file", metavar="HEADS.npz")
@click.option("--type", "decode_type", metavar="TYPE", help="Such as yolov8, yolo11-seg or detr.")
@click.option("--archive", metavar="FILE", help="Take the settings from a model archive.")
@click.option("--size", type=_options.parse_size, metavar="WxH", help="The source picture's size.")
@click.option(
    "--model-size",
    type=_options.parse_size,
    metavar="WxH",
    help="[default: what the shapes show, if they do]",
)
@click.option("--score-threshold", "--min-score", type=float, metavar="S", help="[default: 0.25]")
@click.option("--iou-threshold", type=float, metavar="T", help="[default: 0.45, or no NMS]")
@click.option("--top-k", type=int, metavar="N", help="[default: 300]")
@click.option("--num-classes", type=int, metavar="N")
@click.option("--num-keypoints", type=int, metavar="N")
@click.option("--classes", type=_options.parse_list, metavar="0,2,...", help="Keep only these.")
@click.option("--agnostic", is_flag=True, help="Let classes suppress each other.")
@click.option(
    "--quantization",
    type=_options.parse_list,
    metavar="[S,Z],...",
    help="A scale and zero point for each head.",
)
@click.option("--strides", type=_options.parse_list, metavar="8,16,...")
@click.option(
    "--anchors", type=_options.parse_list, metavar="[W,H,...],...", help="A list for each level."
)
@click.option("--channels", type=click.Choice(["first", "last"]))
@click.option("--scores", type=click.Choice(["logit", "probability"]))
@click.option("--coords", type=click.Choice(["pixels", "normalized"]))
@click.option("--angle", type=click.Choice(["sigmoid", "raw"]))
@_options.resize_option
@_options.format_option(*_options.TEXT_FORMATS, "payload")
@click.option(
    "--capacity",
    type=click.IntRange(0, 2**20),
    metavar="N",
    help="Room for N boxes in each payload.",
)
@_options.text_options
def postprocess(
    heads_file: str,
    archive: str | None,
    size: tuple[int, int] | None,
    capacity: int | None,
    **options: Any,
) -> None:
    """Decode raw heads from np.savez to boxes or a payload."""
    text = {
        name: options.pop(name)
        for name in ("output", "format", "labels", "extras", "image_ids", "category_ids")
    }
    heads = bc.boxdecode.read_heads(heads_file)
    decoder = _decoder(
        heads, archive, {name: value for name, value in options.items() if value is not None}
    )
    if (size := size or decoder.source_size) is None:
        raise click.UsageError("Missing option '--size'.")
    is_batch = (
        len({head.shape[:1] for head in heads}) == 1
        and len(heads[0].shape) > 2
        and len(heads[0]) > 1
    )
    frames = decoder.batch(heads, *size) if is_batch else [decoder(heads, *size)]
    if (text["format"] or _options.format_of(text["output"])) == "payload":
        _write_payloads(list(frames), capacity, text["output"])
    else:
        _write_text(frames, **text, packaged_names=decoder.names)


def _decoder(heads: list[Any], archive: str | None, options: dict[str, Any]) -> "bc.BoxDecoder":
    if archive:
        decoder = bc.BoxDecoder.from_archive(archive, **options)
        for name in {"score_threshold", "iou_threshold"} & options.keys():  # here 0 is a value
            setattr(decoder, name, options[name])
        return decoder
    if "decode_type" not in options:
        raise click.UsageError("Missing option '--type' or '--archive'.")
    if "model_size" not in options:
        options["model_size"] = bc.boxdecode.infer_model_size(heads, **options)
    return bc.BoxDecoder(**options)


def _write_payloads(frames: list[Any], capacity: int | None, output: str | None) -> None:
    from .._io import open_sink

    capacity = max(map(len, frames)) if capacity is None else capacity
    payloads = [bc.encode(frame, capacity=capacity) for frame in frames]
    if output in (None, "-") and sys.stdout.isatty():
        raise click.UsageError("a payload is binary: write it to a file with -o")
    with open_sink(output) if output and output != "-" else nullcontext(sys.stdout.buffer) as file:
        file.write(b"".join(payloads))


@click.command()
@click.argument("payload", type=click.File("rb", lazy=False))
@click.argument("picture")
@_options.picture_output
@_options.payload_options
@click.option(
    "--frame", type=click.IntRange(0), default=0, metavar="N", help="Which frame of a recording."
)
@_options.min_score_option
@_options.labels_option
@click.option(
    "--model-size", type=_options.parse_size, metavar="WxH", help="For masks, if it is not square."
)
@_options.resize_option
def draw(
    payload: IO[bytes],
    picture: str,
    output: str,
    labels: str | None,
    min_score: float | None,
    model_size: tuple[int, int] | None,
    resize: Any,
    **where: Any,
) -> None:
    """Draw a payload's boxes, masks and skeletons on its picture."""
    image = bc.drawing.read(picture)
    found = _one_frame(payload, (image.shape[1], image.shape[0]), **where)
    if (model_size or resize) and found.placement is None:
        found.model_size = model_size or _USUAL_MODEL_SIZE
        found.placement = bc.Placement.fit(found.size, found.model_size, resize or "letterbox")
    found = found if min_score is None else found[found.score >= min_score]
    bc.drawing.save(output, bc.drawing.draw(image, found.drop_empty(), _options.names_in(labels)))


def _one_frame(
    file: IO[bytes], size: tuple[int, int], frame_size: Any, frame: int, kind: Any
) -> Any:
    if frame_size is None and not frame:
        return bc.read_payload(file, *size, kind=kind)
    if frame_size is None:
        raise click.UsageError("--frame needs --frame-size")
    for batch in bc.read_recording(
        file, *size, frame_size=frame_size, kind=kind, start=frame, stop=frame + 1
    ):
        return batch[0]
    raise click.UsageError(f"the recording has no frame {frame}")
