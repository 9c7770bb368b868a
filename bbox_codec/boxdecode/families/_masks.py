"""Turns a family into its segmenting twin, which has a head of mask prototypes too."""

from collections.abc import Iterator

from .._family import Family, Match
from .._layout import Block, Head, grid_at
from .._matching import as_map
from .._options import Options

PROTOTYPES = 32
PROTOTYPE_STRIDE = 4


def segmenting(family: Family) -> Family:
    """The family's own layouts must have the role "coefficients"."""

    def matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
        for head in reversed(heads):
            if by_order := _as_prototypes(head, options):
                others = [other for other in heads if other != head]
                for match in family.matches(others, options, channels):
                    yield from _with_prototypes(match, by_order, options, channels)
                return

    def expected(options: Options) -> str:
        width, height = grid_at(PROTOTYPE_STRIDE, options.model_size)
        return f"{family.expected(options)}; and prototypes [1, {PROTOTYPES}, {height}, {width}]"

    return family._replace(matches=matches, expected=expected)


def _as_prototypes(head: Head, options: Options) -> dict[str, Block]:
    """The head as prototypes, in each channel order that fits."""
    grid = grid_at(PROTOTYPE_STRIDE, options.model_size)
    by_order = {}
    for order in "first", "last":
        found = as_map(head, order)
        if found and found.grid == grid and found.field.channels == PROTOTYPES:
            by_order[order] = Block({"prototypes": found.field}, PROTOTYPE_STRIDE, grid[0])
    return by_order


def _with_prototypes(
    match: Match, by_order: dict[str, Block], options: Options, channels: str
) -> Iterator[Match]:
    # Converters transpose maps but not tables, so only levels tell the prototypes' order.
    if len(by_order) == 2 and (match.layout.form == "per level" or options.channels):
        by_order = {channels: by_order[channels]}
    rows = match.layout.rows
    for order, block in by_order.items():
        note = f", prototypes {order}" if len(by_order) == 2 else ""
        layout = match.layout._replace(prototypes=block, channels=match.layout.channels + note)
        if rows:
            layout = layout._replace(rows=rows._replace(whole=(block.fields["prototypes"].head,)))
        yield match._replace(layout=layout)
