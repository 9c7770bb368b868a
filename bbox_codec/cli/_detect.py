"""The command that runs a model on a picture, a folder or a video."""

from typing import Any

import click
from click.core import ParameterSource

import bbox_codec as bc

from .._choices import Channels, ModelColor, YuvMatrix, YuvRange
from . import _options


def _per_channel(flag: str, help: str) -> Any:
    return click.option(flag, type=_options.parse_list, metavar="N[,N,N]", help=help)


_input_options = _options.together(
    click.option(
        "--model-size", type=_options.parse_size, metavar="WxH", help="If the model takes any size."
    ),
    click.option("--model-color", type=_options.choice(ModelColor), help="[default: the type's]"),
    _per_channel("--scale", "The model takes (pixel * scale - mean) / std."),
    _per_channel("--mean", "[default: the type's]"),
    _per_channel("--std", "[default: the type's]"),
    _per_channel("--pad-value", "The pixel around a letterboxed picture."),
    click.option("--input-channels", type=_options.choice(Channels), help="If the file hides it."),
    click.option("--input-quantization", type=_options.parse_list, metavar="S,Z", help="Likewise."),
    click.option(
        "--quantization", type=_options.parse_list, metavar="[S,Z],...", help="Of each output."
    ),
    click.option("--yuv-matrix", type=_options.choice(YuvMatrix), help="[default: the video's]"),
    click.option("--yuv-range", type=_options.choice(YuvRange), help="[default: the video's]"),
)


@click.command()
@click.argument("model")
@click.argument("source")
@click.option(
    "--draw", metavar="PATH", help="Draw the results: to a picture, a folder or an .mp4, as SOURCE."
)
@_options.result_options
@_options.decoder_options
@_input_options
@click.option("--threads", type=int, metavar="N", help="For the model. [default: the runtime's]")
@click.option(
    "--provider",
    "providers",
    multiple=True,
    metavar="NAME",
    help="An ONNX Runtime provider, or a LiteRT delegate's library. May be repeated.",
)
def detect(model: str, source: str, draw: str | None, **options: Any) -> None:
    """Run a model on a picture, a folder of pictures or a video.

    MODEL is an .onnx or .tflite file. Ultralytics' exports need no options, and others need --type.
    """
    from ._detect_job import Job
    from ._sources import open_source

    if source.lower().endswith((".onnx", ".tflite")):
        raise click.UsageError(
            f"the model comes first, and then what to run it on: {source} {model}"
        )
    writing = {name: options.pop(name) for name in _options.RESULT_OPTION_NAMES}
    if click.get_current_context().get_parameter_source("image_ids") is ParameterSource.DEFAULT:
        writing["image_ids"] = None
    names = _options.names_in(writing.pop("labels"))
    yuv = _options.given({name: options.pop(name) for name in ("yuv_matrix", "yuv_range")})
    with open_source(source, yuv) as frames:
        detector = bc.Detector(model, **_options.given(options | {"names": names}))
        Job(detector, frames, draw, **writing).run()
