"""Which of the data set's classes each of the detections' classes is."""

import re
from collections import Counter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...detections import Detections
from ._wording import some_of

MatchBy = Literal["name", "id"]
ById = dict[int, str]

UNMATCHED = -1


class ClassMatcher:
    """Names are learnt picture by picture, since a tracker's results name only what they hold.

    Args:
        labelled: the data set's names.
        used: the ids of those that have objects.
        match_by: the user's choice, if any.
        names: those of all the detections' classes, if known. They outrank the detections' own.
    """

    def __init__(
        self, labelled: ById, used: set[int], match_by: MatchBy | None, names: ById | None
    ) -> None:
        self._labelled = labelled
        self._used = used
        self._asked = match_by
        self._given_names = names
        self._match_by = match_by
        self._names: ById = {}
        self._matches: dict[int, int] = {}
        self._left_out: Counter[int] = Counter()
        self._by_name: dict[str, list[int]] = {}
        for class_id, name in labelled.items():
            self._by_name.setdefault(_plain(name), []).append(class_id)
        if names is not None:  # these are complete, so a mismatch need not wait for a long run
            self._learn(names)
            self._require_a_shared_name()

    def classes_of(self, found: Detections) -> NDArray[np.int64]:
        """For each detection, its class in the data set, or UNMATCHED."""
        if self._given_names is None and (found.names or len(found)):
            self._learn(found.names or {})
        own_ids = found.class_id.tolist()
        for class_id in sorted(set(own_ids).difference(self._matches)):
            self._matches[class_id] = self._match(class_id)
        classes = np.array([self._matches[class_id] for class_id in own_ids], np.int64)
        self._left_out.update(found.class_id[classes == UNMATCHED].tolist())
        return classes

    def finish(self) -> list[str]:
        """Notes on all that did not match."""
        self._require_a_shared_name()
        notes = []
        if self._match_by == "id" and self._asked is None:
            side = "the detections have" if _are_real(self._labelled) else "the data set has"
            notes.append(f"matched classes by id, as {side} no class names")
        if self._left_out:
            classes = some_of(self._names.get(id, id) for id, _ in self._left_out.most_common())
            count = f"{self._left_out.total()} in all"
            notes.append(f"left out detections of classes that the set lacks: {classes} ({count})")
        return notes + self._notes_on_zeros()

    def _notes_on_zeros(self) -> list[str]:
        if not self._matches:
            return ["nothing was detected in any picture"]
        unnamed = self._used - self._named() if self._match_by == "name" else set()
        unseen = self._used - unnamed - set(self._matches.values())
        reasons = {"the detections have no such name": unnamed, "none was ever detected": unseen}
        return [
            f"classes that score 0, as {reason}: {some_of(map(self._labelled.get, sorted(ids)))}"
            for reason, ids in reasons.items()
            if ids
        ]

    def _learn(self, names: ById) -> None:
        if self._match_by is None:
            self._match_by = "name" if _are_real(names) and _are_real(self._labelled) else "id"
        if names.items() <= self._names.items():
            return
        for class_id, name in names.items():
            known = self._names.setdefault(class_id, name)
            if known != name:
                raise ValueError(
                    f"expected one name for class {class_id}, found {known!r} and {name!r}"
                )

    def _match(self, class_id: int) -> int:
        if self._match_by == "name":
            return self._match_name(class_id)
        if class_id in self._labelled:
            return class_id
        # Without names, a set's classes are just those that it happens to use.
        if self._asked is None and _are_real(self._labelled):
            raise ValueError(
                f"found class {class_id}, but the data set's ids are {some_of(self._labelled)}: "
                "name the detections' classes with `names`, or pass `match_by='id'` to leave "
                "such classes out"
            )
        return UNMATCHED

    def _match_name(self, class_id: int) -> int:
        if class_id not in self._names:
            raise ValueError(
                f"found class {class_id}, which has no name: give `names`, or `match_by='id'`"
            )
        name = self._names[class_id]
        namesakes = self._by_name.get(_plain(name), [UNMATCHED])
        candidates = [each for each in namesakes if each in self._used] or namesakes[:1]
        if len(candidates) == 1:
            return candidates[0]
        if class_id in candidates:
            return class_id
        raise ValueError(
            f"the data set's classes {some_of(candidates)} are all named {name!r}: "
            "rename them, or pass `match_by='id'`"
        )

    def _named(self) -> set[int]:
        """The data set's classes whose names the detections have too."""
        names = map(_plain, self._names.values())
        return {class_id for name in names for class_id in self._by_name.get(name, ())}

    def _require_a_shared_name(self) -> None:
        if self._match_by == "name" and self._names and not self._named():
            raise ValueError(
                f"no class name is on both sides: the detections have "
                f"{some_of(self._names.values())}, and the data set "
                f"{some_of(self._labelled.values())}. Give `names`, or `match_by='id'`"
            )


def _plain(name: str) -> str:
    """Tools write "Traffic light", "traffic_light" and "traffic-light"."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def _are_real(names: ById) -> bool:
    """Readers and exporters call a class without a name "3" or "class3"."""
    return any(
        _plain(name) not in (f"{class_id}", f"class{class_id}", f"class {class_id}")
        for class_id, name in names.items()
    )
