"""Class ids from labels, texts and label maps, of which records may have any."""

from ....errors import FormatError
from ..._index import MAX_CLASSES
from . import _keys
from ._keys import Example
from ._label_map import Item

Mention = int | str  # of a class: its label, or its text where a record has no labels


class Classes:
    """Gathers what all the files say, before any id is given out."""

    def __init__(self) -> None:
        self._names: dict[int, str] = {}  # by label
        self._labels: dict[str, int] = {}  # by any of a class's names
        self._used: set[Mention] = set()

    def add_map(self, items: list[Item]) -> None:
        for label, name, other_name in items:
            if label or name.lower() != "background":
                self._name(label, name)
                self._labels.setdefault(other_name, label)

    def mentions_in(self, example: Example, count: int) -> list[Mention]:
        """The class of each of a record's objects."""
        self._pairs(example, _keys.ALL_LABELS, _keys.ALL_TEXTS)
        mentions = self._pairs(example, _keys.LABEL, _keys.TEXT)
        if len(mentions) != count:
            raise FormatError(f"expected as many values in {_keys.LABEL} as in image/object/bbox/*")
        self._used.update(mentions)
        return mentions

    def _pairs(self, example: Example, label_key: str, text_key: str) -> list[Mention]:
        labels: list[int] = _keys.values(example, label_key, "int64").tolist()
        texts = _keys.texts(example, text_key)
        if labels and not 0 <= min(labels) <= max(labels) <= MAX_CLASSES:
            found = f"{min(labels)} to {max(labels)}"
            raise FormatError(f"expected {label_key} from 0 to {MAX_CLASSES}, found {found}")
        if labels and texts and len(labels) != len(texts):
            raise FormatError(f"expected as many values in {text_key} as in {label_key}")
        for label, text in dict.fromkeys(zip(labels, texts)):
            self._name(label, text)
        return [*(labels or texts)]

    def _name(self, label: int, name: str) -> None:
        if self._labels.get(name) != label and self._names.setdefault(label, name) != name:
            raise FormatError(f"label {label} has two names, {self._names[label]!r} and {name!r}")
        self._labels.setdefault(name, label)

    @property
    def count_from_zero(self) -> bool:
        return 0 in self._used or 0 in self._names

    def numbered(self) -> tuple[dict[int, str], dict[Mention, int]]:
        """The names by class id, and the class id of each mention."""
        first = 0 if self.count_from_zero else 1
        unnamed = {label: str(label - first) for label in self._used if isinstance(label, int)}
        names = {label - first: name for label, name in sorted((unnamed | self._names).items())}
        ids: dict[Mention, int] = {label: label - first for label in unnamed}
        ids.update((text, label - first) for text, label in self._labels.items())
        new_texts = sorted(str(text) for text in self._used - ids.keys())
        for class_id, text in enumerate(new_texts, max(names, default=-1) + 1):
            names[class_id] = text
            ids[text] = class_id
        return names, ids
