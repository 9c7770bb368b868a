"""Reads exported text back, so that contenders are compared by values and not by spelling."""

import polars

from benchmarks.checks import Fields


def columns_in(text: bytes) -> Fields:
    read = polars.read_ndjson if text.startswith(b"{") else polars.read_csv
    table = read(text, infer_schema_length=1000).cast(polars.Float32)
    return {column.name: column.to_numpy() for column in table}
