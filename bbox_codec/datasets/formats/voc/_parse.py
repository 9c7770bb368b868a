"""One XML file."""

import math
from collections import Counter
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers.expat import ErrorString

from ...._io import read_bytes
from ....errors import FormatError
from ....geometry import Size
from ..._index import FARTHEST
from ..._unread import foreign_file_in

MAX_FILE_SIZE = 2**24
MAX_TAGS = 2**19  # which bounds the nesting too
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_READ = {"name", "bndbox", "polygon", "difficult", "truncated"}
_SAYS_NOTHING = ("", "0", "unspecified", "false")


# Unlike lists, tuples of numbers are soon left alone by the garbage collector.
Numbers = tuple[float, ...]


class Object(NamedTuple):
    name: str
    xyxy: Numbers
    difficult: bool
    truncated: bool
    polygon: Numbers


class Page(NamedTuple):
    file_name: str
    size: Size  # zeros if it is not given
    objects: list[Object]


class _Builder(TreeBuilder):
    def doctype(self, name: str, public_id: str, system_id: str) -> None:
        # Entities are declared there, so none is ever expanded.
        raise FormatError("expected plain XML, found a DOCTYPE: remove it")


def parse(path: str, unread: Counter[str]) -> Page:
    """What the file's objects have beyond `Object` is counted in `unread`."""
    try:
        root = _root_of(read_bytes(path, MAX_FILE_SIZE, "XML", was_named=False))
        width = _side(root, "width")
        height = _side(root, "height")
        objects = [
            _object(element, number, unread)
            for number, element in enumerate(root.findall("object"), 1)
        ]
    except OSError as error:
        raise FormatError(str(error.strerror), file=path) from None
    except FormatError as error:
        raise error.within(path) from None
    size = (width, height) if min(width, height) > 0 else (0, 0)
    return Page((root.findtext("filename") or "").strip(), size, objects)


def _root_of(data: bytes) -> Element:
    if data.count(b"<") > MAX_TAGS:
        raise FormatError(f"expected XML of at most {MAX_TAGS} tags")
    parser = XMLParser(target=_Builder())
    text = data if b"\0" in data[:4] else data.lstrip()  # editors leave a line before <?xml
    try:
        parser.feed(text)
        root = parser.close()
    except ParseError as error:
        line = error.position[0] + data.count(b"\n", 0, len(data) - len(text))
        problem = f"expected XML in UTF-8 or its stated encoding, found: {ErrorString(error.code)}"
        raise FormatError(problem, line=line) from None
    except FormatError:
        raise
    except (ValueError, LookupError):
        raise FormatError("found an encoding that we cannot read: save the file as UTF-8") from None
    if root.tag != "annotation":
        raise FormatError(
            foreign_file_in(data) or f"expected <annotation>, found <{root.tag[:40]}>"
        )
    return root


def _side(root: Element, tag: str) -> int:
    size = root.find("size")  # a path with a slash would be looked up in Python
    return 0 if size is None else int(_number(size.findtext(tag) or "0", tag))


def _object(element: Element, number: int, unread: Counter[str]) -> Object:
    """Only its direct children count, since a `part` has a name and a box too."""
    try:
        name = (element.findtext("name") or "").strip()
        if not name:
            raise FormatError("expected a <name>")
        polygon = _polygon(element.find("polygon"))
        xyxy = _box(element.find("bndbox"), polygon)
        found = Object(
            name, xyxy, _flag(element, "difficult"), _flag(element, "truncated"), polygon
        )
    except FormatError as error:
        error.problem = f"object {number}: {error.problem}"
        raise
    for child in element:
        if child.tag not in _READ and (
            len(child) or (child.text or "").strip().lower() not in _SAYS_NOTHING
        ):
            unread[f"{child.tag[:40]} of objects"] += 1
    return found


def _box(element: Element | None, polygon: Numbers) -> Numbers:
    if element is None:
        if not polygon:
            raise FormatError("expected a <bndbox>")
        return min(polygon[::2]), min(polygon[1::2]), max(polygon[::2]), max(polygon[1::2])
    x1, y1, x2, y2 = xyxy = tuple(map(_number, map(element.findtext, _CORNERS), _CORNERS))
    if x2 < x1 or y2 < y1:
        raise FormatError(f"expected xmin and ymin before xmax and ymax, found {list(xyxy)}")
    return xyxy


def _polygon(element: Element | None) -> Numbers:
    """Roboflow's x1, y1, x2 and so on."""
    if element is None or not len(element):
        return ()
    texts = {child.tag: child.text for child in element}
    tags = [
        f"{axis}{point}" for point in range(1, max((len(element) + 1) // 2, 3) + 1) for axis in "xy"
    ]
    return tuple(_number(texts.get(tag), tag) for tag in tags)


def _number(text: str | None, tag: str) -> float:
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < FARTHEST:
        found = "none" if text is None else repr(text[:40])
        raise FormatError(f"expected a number in <{tag}>, found {found}")
    return value


def _flag(element: Element, tag: str) -> bool:
    text = element.findtext(tag)
    if not text or text == "0":
        return False
    text = text.strip().lower()
    return text == "true" or (text not in _SAYS_NOTHING and _number(text, tag) != 0)
