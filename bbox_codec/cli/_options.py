"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_args

import click

import bbox_codec as bc

from .._choices import Angle, Coords, Kind, Recipe, Resize, Scores, TextFormat

Command = TypeVar("Command", bound=Callable[..., Any])

TEXT_FORMATS = get_args(TextFormat)


def choice(names: Any) -> "click.Choice[str]":
    """Among those of a `Literal` type."""
    return click.Choice(get_args(names))


def _parser(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Older releases of click would drop a ValueError's message."""

    @wraps(parse)
    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


@_parser
def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d+)\s*", text)
    if not match:
        raise ValueError(f"expected WxH, such as 1280x720, found {text!r}")
    from ..geometry.sizes import checked_size

    return checked_size(int(match[1]), int(match[2]))


@_parser
def parse_number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"expected a number, found {text!r}")
    return number


@_parser
def parse_list(text: str) -> Any:
    import json

    return json.loads(f"[{text}]")


@_parser
def _parse_frame_size(text: str) -> int | str:
    if text != "packed" and not text.isdecimal():
        raise ValueError(f"expected a number of bytes or 'packed', found {text!r}")
    return text if text == "packed" else int(text)


@_parser
def _parse_ids(text: str) -> int | list[int]:
    from .._io import read_text

    if text.isdecimal():
        return int(text)
    if text == "coco":
        return list(bc.export.COCO_CATEGORY_IDS)
    ids = (read_text(text) if os.path.exists(text) else text).replace(",", " ").split()
    if not ids or not all(map(str.isdecimal, ids)):
        raise ValueError(
            f"expected a number, a list such as 1,2,5, or a file of them, found {text!r}"
        )
    return list(map(int, ids))


@_parser
def _read_priors(path: str) -> Any:
    return bc.boxdecode.read_heads(path)[0]


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


payload_options = together(
    click.option(
        "--frame-size",
        type=_parse_frame_size,
        metavar="N|packed",
        help="Read a recording, whose frames have N bytes each or end after their last box.",
    ),
    click.option(
        "--kind",
        type=choice(Kind),
        default="bbox",
        show_default=True,
        help="What follows the boxes in each payload.",
    ),
)
min_score_option = click.option(
    "--min-score", type=parse_number, metavar="S", help="Leave out boxes that score below S."
)
labels_option = click.option(
    "--labels", metavar="FILE", help="Class names: one on each line, or a data.yaml."
)
picture_output = click.option(
    "-o", "--output", metavar="FILE", required=True, help="A .png or .jpg to write."
)
resize_option = click.option(
    "--resize",
    type=choice(Resize),
    help="How the picture was fitted to the model.",
)
text_options = together(
    labels_option,
    click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
    click.option("--extras", is_flag=True, help="Add columns for keypoints and rotated boxes."),
    click.option(
        "--image-ids",
        "--image-id",
        type=_parse_ids,
        default="0",
        metavar="IDS",
        help="For coco: the first frame's id, or each frame's as 1,2,5 or in a file.",
    ),
    click.option(
        "--category-ids",
        type=_parse_ids,
        default="0",
        metavar="IDS",
        help="For coco: the same for classes, or 'coco' for the ids of its 80.",
    ),
)


def format_option(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "--format", type=click.Choice(formats), help="[default: by the output's suffix, or table]"
    )


result_options = together(
    format_option(*TEXT_FORMATS, "payload"),
    click.option(
        "--capacity",
        type=click.IntRange(0, 2**20),
        metavar="N",
        help="Room for N boxes in each payload.",
    ),
    text_options,
)
RESULT_OPTION_NAMES = (
    "output",
    "format",
    "capacity",
    "labels",
    "extras",
    "image_ids",
    "category_ids",
)


def format_of(output: str | None) -> Any:
    from .._io import split_compression_suffix

    plain_name, _ = split_compression_suffix(output or "")
    if plain_name.lower().endswith(".bbox"):
        return "payload"
    return bc.export.format_of(plain_name) or "table"


def names_in(labels: str | None) -> dict[int, str] | None:
    if labels is None:
        return None
    is_config = labels.lower().endswith((".yaml", ".yml", ".data"))
    return bc.yolo.read_names(labels) if is_config else bc.export.read_names(labels)


# What BoxDecoder takes. A flag that is not given must stay None, so that a model's file decides.
decoder_options = together(
    click.option(
        "--type", "decode_type", metavar="TYPE", help="Such as yolov8, yolo11-seg or detr."
    ),
    click.option(
        "--score-threshold", "--min-score", type=float, metavar="S", help="[default: 0.25]"
    ),
    click.option("--iou-threshold", type=float, metavar="T", help="[default: the type's]"),
    click.option("--top-k", type=int, metavar="N", help="[default: 300]"),
    click.option("--num-classes", type=int, metavar="N"),
    click.option("--num-keypoints", type=int, metavar="N"),
    click.option("--classes", type=parse_list, metavar="0,2,...", help="Keep only these."),
    click.option("--agnostic", is_flag=True, default=None, help="Let classes suppress each other."),
    click.option(
        "--multi-label", is_flag=True, default=None, help="Let a cell give several classes."
    ),
    click.option("--strides", type=parse_list, metavar="8,16,..."),
    click.option(
        "--anchors", type=parse_list, metavar="[W,H,...],...", help="A list for each level."
    ),
    click.option(
        "--priors", type=_read_priors, metavar="FILE.npy", help="For ssd: cx, cy, w and h."
    ),
    click.option("--recipe", type=choice(Recipe), help="For ssd with --priors."),
    click.option("--scores", type=choice(Scores)),
    click.option("--coords", type=choice(Coords)),
    click.option("--angle", type=choice(Angle)),
    resize_option,
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
