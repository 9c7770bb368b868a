"""The command that scores a model on a data set."""

import copy
import dataclasses
from typing import Any

import click

import bbox_codec as bc

from . import _options
from ._detect import detect
from ._messages import with_flags

_LOWEST_SCORE = 0.001
_LOOSE_IOU = 0.7
_YOLOS_WITHOUT_NMS = ("yolov10", "yolo26")  # as they are usually exported

_NOT_ABOUT_THE_MODEL = {"draw", "yuv_matrix", "yuv_range", *_options.RESULT_OPTION_NAMES}
_OTHER_HELP = {
    "score_threshold": f"[default: {_LOWEST_SCORE}]",
    "iou_threshold": f"[default: {_LOOSE_IOU} for a YOLO but v10 and 26, else the type's]",
    "multi_label": "Let a cell give several classes. [default for a YOLO but v10 and 26]",
}


def _with_model_options(command: click.Command) -> click.Command:
    """Takes them from `detect`, so that the two commands cannot drift apart."""
    for param in detect.params:
        if isinstance(param, click.Option) and param.name not in _NOT_ABOUT_THE_MODEL:
            option = copy.copy(param)
            option.help = _OTHER_HELP.get(param.name or "", param.help)
            command.params.append(option)
    return command


@_with_model_options
@click.command()
@click.argument("model")
@click.argument("sources", metavar="DATASET...", nargs=-1, required=True)
@click.option("--split", metavar="NAME", help="[default: the only one, else val, else test]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option(
    "--labels", "names", metavar="FILE", help="The model's class names: one a line, or a data.yaml."
)
@click.option(
    "--match-by",
    type=click.Choice(["name", "id"]),
    help="How to pair the classes. [default: name, if both sides have names]",
)
@click.option(
    "--max-detections",
    type=click.IntRange(1),
    metavar="N",
    help="How many of a class count in a picture. [default: 100; 20 for keypoints]",
)
@click.option(
    "--keypoint-sigmas",
    type=_options.parse_list,
    metavar="S,S,...",
    help="[default: COCO's for 17 points, else 1/K]",
)
@click.option(
    "--skip-bad", is_flag=True, help="Leave out pictures that are bad or have bad labels."
)
@click.option("--single-label", is_flag=True, help="Leave --multi-label off, as detect does.")
def evaluate(
    model: str,
    sources: tuple[str, ...],
    as_json: bool,
    names: str | None,
    skip_bad: bool,
    single_label: bool,
    **options: Any,
) -> None:
    """Measure a model's mAP on a data set, overall and by class.

    MODEL is an .onnx or .tflite file, and takes the options of detect. DATASET is a YOLO, COCO, VOC
    or TFRecord data set, or a zip of one.
    """
    import json

    if single_label:
        if options["multi_label"]:
            raise click.UsageError("give --single-label or --multi-label, not both")
        options["multi_label"] = False
    scoring = {
        name: options.pop(name)
        for name in ("split", "match_by", "max_detections", "keypoint_sigmas")
    }
    detector = _validating_detector(model, _options.given(options))
    evaluation = bc.evaluate(
        detector,
        sources,
        names=_options.names_in(names),
        on_error="skip" if skip_bad else "raise",
        **scoring,
    )
    command = click.get_current_context().command
    notes = [with_flags(note, command) for note in evaluation.notes]
    evaluation = dataclasses.replace(evaluation, notes=notes)
    click.echo(json.dumps(evaluation.as_dict(), indent=2) if as_json else str(evaluation))


def _validating_detector(model: str, given: dict[str, Any]) -> "bc.Detector":
    """Other families are validated with their own selection, which these settings would spoil."""
    detector = bc.Detector(model, **{"score_threshold": _LOWEST_SCORE, **given})
    decoder = detector.decoder
    decode_type = decoder.decode_type
    if decode_type.startswith("yolo") and not decode_type.startswith(_YOLOS_WITHOUT_NMS):
        decoder.iou_threshold = given.get("iou_threshold", _LOOSE_IOU)
        decoder.multi_label = given.get("multi_label", True)
    return detector
