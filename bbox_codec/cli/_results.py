"""Sends a command's detections where its options say."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import click

import bbox_codec as bc

from . import _options


def write_results(
    results: Any,
    output: str | None,
    format: Any,
    labels: str | None,
    names: Any = None,
    capacity: int | None = None,
    **text_options: Any,
) -> None:
    """`labels` is the user's file of names, which outranks the model's own `names`."""
    format = format or _options.format_of(output)
    if format == "payload" and capacity is not None:
        _write_payloads(results, capacity, output)
        return
    target = output if output and output != "-" else sys.stdout.buffer
    bc.export.write(
        results, target, format, names=_options.names_in(labels) or names, **text_options
    )


def _write_payloads(frames: Iterable["bc.Detections"], capacity: int, output: str | None) -> None:
    from .._io import open_sink

    to_file = output and output != "-"
    if not to_file and sys.stdout.isatty():
        raise click.UsageError("a payload is binary: write it to a file with -o")
    with open_sink(output) if output and to_file else nullcontext(sys.stdout.buffer) as file:
        for frame in frames:
            file.write(bc.encode(frame, capacity=capacity))
