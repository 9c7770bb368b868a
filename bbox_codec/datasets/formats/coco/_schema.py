"""The parts of a COCO file that we read, and its errors in the file's own terms."""

import codecs
import re
from collections import Counter
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from ...._io import NOT_UTF8, read_bytes
from ....errors import FormatError
from ..._unread import foreign_file_in

MAX_FILE_SIZE = 2**33
MAX_SIDE = 2**20
Id = int | str
Side = Annotated[int, msgspec.Meta(ge=0, le=MAX_SIDE)]
Decoded = TypeVar("Decoded")

_ABSENT = Raw()
_AROUND_A_PLACE = ".'"


class Image(Struct, gc=False):
    id: Id
    file_name: str = ""
    coco_url: str | None = None  # LVIS has no other name
    width: Side | None = 0
    height: Side | None = 0


class Annotation(Struct, gc=False):
    image_id: Id
    category_id: Id
    id: Id | None = None
    bbox: tuple[float, ...] | None = ()
    area: float | None = None
    iscrowd: bool | float | None = False
    keypoints: list[float] | None = None
    # Outlines are most of a file, and many jobs need none, so they stay text until they are used.
    segmentation: Raw = _ABSENT
    attributes: Raw = _ABSENT


class Category(Struct, gc=False):
    id: Id
    name: str | int
    supercategory: Any = None
    keypoints: list[str | int] | None = None
    skeleton: list[tuple[int, int]] | None = None

    def __post_init__(self) -> None:
        self.name = str(self.name).strip()


class File(Struct):
    images: list[Image]
    annotations: list[Annotation]
    categories: list[Category]


class Use(Struct, gc=False):
    category_id: Id


class Classes(Struct):
    """All that matters of a split that was not asked for."""

    categories: list[Category]
    annotations: list[Use]


class _Everything(Struct):
    images: list[dict[str, Raw]]
    annotations: list[dict[str, Raw]]
    categories: list[dict[str, Raw]]
    licenses: Raw = _ABSENT
    info: Raw = _ABSENT


def load(path: str, kind: type[Decoded]) -> Decoded:
    data = read_bytes(path, MAX_FILE_SIZE, "JSON")
    text = memoryview(data)[len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8) :]
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.ValidationError as error:
        problem = foreign_file_in(data) or f"expected a COCO file, but {in_plain_words(error)}"
        raise FormatError(problem, file=path) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _not_json(data, error).within(path) from None
    except RecursionError:
        raise FormatError("expected a COCO file, found JSON nested too deeply", file=path) from None


def in_plain_words(error: Exception) -> str:
    """Backquotes would read as the names of options."""
    problem, _, place = str(error).replace("`", "'").partition(" - at '$")
    problem = problem.replace("Object missing required field", "it lacks").replace(
        "Expected", "it needs"
    )
    return f"at {place.strip(_AROUND_A_PLACE)} {problem}" if place else problem


def _not_json(data: bytes, error: Exception) -> FormatError:
    if not data.strip():
        return FormatError("the file is empty")
    if "truncated" in str(error):
        return FormatError("expected JSON, but the file is cut short")
    place = re.search(r" \(byte (\d+)\)", str(error))
    if not place or b"\0" in data[:8]:
        return FormatError(NOT_UTF8)
    byte = int(place[1])
    cause = str(error)[: place.start()].removeprefix("JSON is malformed: ")
    near = data[byte : byte + 30].partition(b"\n")[0].decode(errors="replace").strip()
    problem = foreign_file_in(data) or f"expected JSON, found {cause} at {near!r}"
    return FormatError(problem, line=data.count(b"\n", 0, byte) + 1, byte=byte)


_KEPT = {
    "images": {"id", "file_name", "width", "height"},
    "annotations": {*Annotation.__struct_fields__, "num_keypoints"} - {"attributes"},
    "categories": {"id", "name", "keypoints", "skeleton"},
}
# Keys with these values say nothing. Rotations are read.
_SAYS_NOTHING = re.compile(
    rb'(?:"rotation"\s*:[^,}]*|"[^"]*"\s*:|""|"none"|null|false|0(?:\.0)?|[\s,{}\[\]])*'
)


def unread_in(paths: list[str]) -> Counter[str]:
    """How often these files say something that the index leaves out."""
    counts: Counter[str] = Counter()
    for path in paths:
        everything = load(path, _Everything)
        for name, kept in _KEPT.items():
            entries = (entry for entry in getattr(everything, name) if not entry.keys() <= kept)
            for entry in entries:
                keys = (key for key in entry.keys() - kept if not _says_nothing(entry[key]))
                counts.update(f"{key[:40]} of {name}" for key in keys)
        counts["annotation ids"] += len(everything.annotations)
        counts.update(
            key for key in ("licenses", "info") if not _says_nothing(getattr(everything, key))
        )
    return counts


def _says_nothing(value: Raw) -> bool:
    return len(value) < 1000 and bool(_SAYS_NOTHING.fullmatch(memoryview(value)))
