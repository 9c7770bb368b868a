"""The command that draws a payload."""

from typing import IO, Any

import click

import bbox_codec as bc

from . import _options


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
@click.option("--scale", type=float, default=1, metavar="X", help="Enlarge lines and text X times.")
def draw(
    payload: IO[bytes],
    picture: str,
    output: str,
    labels: str | None,
    min_score: float | None,
    model_size: tuple[int, int] | None,
    resize: Any,
    scale: float,
    **where: Any,
) -> None:
    """Draw a payload's boxes, masks and skeletons on its picture."""
    image = bc.drawing.read(picture)
    found = _one_frame(payload, (image.shape[1], image.shape[0]), **where)
    if (model_size or resize) and found.placement is None:
        from ..geometry.sizes import USUAL_MODEL_SIZE

        found.model_size = model_size or USUAL_MODEL_SIZE
        found.placement = bc.Placement.fit(found.size, found.model_size, resize or "letterbox")
    found = found if min_score is None else found[found.score >= min_score]
    names = _options.names_in(labels)
    bc.drawing.save(output, bc.drawing.draw(image, found.drop_empty(), names, scale=scale))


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
