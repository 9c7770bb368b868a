"""Lists in notes and errors."""

from collections.abc import Iterable

_MOST_LISTED = 5


def some_of(items: Iterable[object]) -> str:
    """The first few, and a count of the rest."""
    texts = list(map(repr, items))
    listed = ", ".join(texts[:_MOST_LISTED])
    rest = len(texts) - _MOST_LISTED
    return f"{listed} and {rest} more" if rest > 0 else listed
