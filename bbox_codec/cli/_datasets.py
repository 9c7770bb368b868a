"""Commands on whole files and data sets."""

import os
from collections.abc import Iterator
from typing import Any, get_args

import click

import bbox_codec as bc

from .._choices import DatasetFormat
from . import _options
from ._messages import describe

_MOST_LINES = 20
_sources = click.argument("sources", metavar="PATH...", nargs=-1, required=True)
_split = click.option("--split", metavar="NAME", help="Only this split, such as train or val.")


@click.command()
@_sources
@_split
@_options.payload_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def inspect(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Verify and summarise a file or data set.

    PATH is a YOLO, COCO or VOC data set, a zip of one, TFRecord shards, an IDX file, a model
    archive or a payload. The exit status is 1 if it is damaged.
    """
    import json

    try:
        summary = bc.inspect(sources if len(sources) > 1 else sources[0], **options)
    except (bc.FormatError, FileNotFoundError) as error:
        if as_json:
            click.echo(json.dumps({"ok": False, "damage": [describe(error)]}, indent=2))
        raise
    damage = summary.get("damage")
    click.echo(
        json.dumps({"ok": not damage} | summary, indent=2)
        if as_json
        else "\n".join(_lines(summary))
    )
    if damage:
        raise bc.FormatError(damage[0] + f" (and {len(damage) - 1} more)" * (len(damage) > 1))


def _lines(summary: dict[str, Any], indent: str = "") -> Iterator[str]:
    from .._io import printable

    width = max(map(len, map(printable, summary)), default=0)
    for name, value in summary.items():
        if value in ([], {}) or (name == "splits" and "by split" in summary):
            continue
        label = indent + printable(name)
        if isinstance(value, dict) and not indent:
            yield label
            yield from _lines(value, "  ")
        elif name in ("problems", "damage", "in two splits") and not indent:
            yield f"{label:{width}}  {len(value)}"
            yield from (f"  {printable(line)}" for line in value[:_MOST_LINES])
            yield from [f"  and {len(value) - _MOST_LINES} more"] * (len(value) > _MOST_LINES)
        else:
            yield f"{label:{width + len(indent)}}  {printable(_plain(value))}"


def _plain(value: Any) -> str:
    if isinstance(value, dict) and "kinds" not in value:  # a split
        return ", ".join(f"{name} {count}" for name, count in value.items())
    if isinstance(value, dict):  # a feature
        low, high = value["min length"], value["max length"]
        lengths = f"{low}..{high}" if high > low else low
        return f"{' or '.join(value['kinds'])}[{lengths}] in {value['records']} records"
    if isinstance(value, (list, tuple)):
        return ", ".join(
            f"({_plain(item)})" if isinstance(item, tuple) else _plain(item) for item in value
        )
    return f"{value:.6g}" if isinstance(value, float) else str(value)


@click.command()
@_sources
@_options.picture_output
@_split
@_options.labels_option
@click.option("--augment", is_flag=True, help="Show training samples.")
@click.option("--count", type=int, metavar="N", help="[default: 60 small pictures or 12 large]")
@click.option("--start", type=int, default=0, metavar="N", help="The first picture's number.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Repeat an augmented sheet.")
def show(
    sources: tuple[str, ...], output: str, labels: str | None, augment: bool, **options: Any
) -> None:
    """Draw a labelled contact sheet of a data set."""
    names, training = _options.names_in(labels), bc.yolo.Augment() if augment else None
    bc.drawing.save(
        output, bc.drawing.contact_sheet(sources, names=names, augment=training, **options)
    )


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("destination", metavar="DEST")
@click.option("--to", type=click.Choice(get_args(DatasetFormat)), required=True)
@_split
@click.option("--labels", metavar="FILE", help="The IDX labels, if not named like the images.")
@click.option("--shards", type=int, metavar="N", help="Write DEST-00000-of-0000N and so on.")
@click.option(
    "--skip-bad", is_flag=True, help="Leave out pictures that are bad or have bad labels."
)
@click.option("--force", is_flag=True, help="Replace the files that this writes.")
def convert(sources: tuple[str, ...], destination: str, skip_bad: bool, **options: Any) -> None:
    """Convert a data set, and count what the new format cannot hold.

    DEST is a file name for a TFRecord, and otherwise a folder.
    """
    summary = bc.convert(sources, destination, on_error="skip" if skip_bad else "raise", **options)
    click.echo("\n".join(_lines(summary)), err=_is_standard_output(destination))


def _is_standard_output(path: str) -> bool:
    return os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(1))
