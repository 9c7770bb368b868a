"""The command that decodes saved heads."""

from typing import Any

import click

import bbox_codec as bc

from .._choices import Channels
from . import _options
from ._results import write_results


@click.command()
@click.argument("heads_file", metavar="HEADS.npz")
@click.option("--archive", metavar="FILE", help="Take the settings from a model archive.")
@click.option("--size", type=_options.parse_size, metavar="WxH", help="The source picture's size.")
@click.option(
    "--model-size",
    type=_options.parse_size,
    metavar="WxH",
    help="[default: what the shapes show, if they do]",
)
@_options.decoder_options
@click.option(
    "--quantization",
    type=_options.parse_list,
    metavar="[S,Z],...",
    help="A scale and zero point for each head.",
)
@click.option("--channels", type=_options.choice(Channels))
@_options.result_options
def postprocess(
    heads_file: str, archive: str | None, size: tuple[int, int] | None, **options: Any
) -> None:
    """Decode raw heads from np.savez to boxes or a payload."""
    writing = {name: options.pop(name) for name in _options.RESULT_OPTION_NAMES}
    heads = bc.boxdecode.read_heads(heads_file)
    decoder = _decoder(heads, archive, _options.given(options))
    size = size or decoder.source_size
    if size is None:
        raise click.UsageError("Missing option '--size'.")
    frames = (
        list(decoder.batch(heads, *size))
        if bc.boxdecode.is_batch(heads)
        else [decoder(heads, *size)]
    )
    if writing["capacity"] is None:
        writing["capacity"] = max(map(len, frames))
    write_results(frames, names=decoder.names, **writing)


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
