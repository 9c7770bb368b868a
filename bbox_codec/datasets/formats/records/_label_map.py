"""Label maps: protobuf text with an `item` for each class."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...._io import read_text, split_compression_suffix
from ....errors import FormatError
from ..._index import MAX_CLASSES
from ..._problems import Reading

MAX_FILE_SIZE = 2**24
_SUFFIX = "_label_map.pbtxt"
_TOKEN = re.compile(
    r"""(?:[\s,;:]+|\#[^\r\n]*)
    |(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |(?P<word>[\w.+-]+)|(?P<open>[{<\[])|(?P<close>[}>\]])|(?P<other>.)""",
    re.VERBOSE,
)


class Item(NamedTuple):
    label: int
    name: str
    other_name: str  # which records may use too


def map_path_for(records: str) -> str:
    """As Roboflow names it."""
    plain, _ = split_compression_suffix(records)
    without_shard = re.sub(r"[-_.]\d+-of-\d+", "", os.path.basename(plain))
    stem = re.sub(r"(?i)\.(tf)?rec(ords?)?$", "", without_shard)
    return os.path.join(os.path.dirname(records), stem + _SUFFIX)


def find_map(records: str, reading: Reading) -> str | None:
    """The file's own, or else the one that its folder shares."""
    own = map_path_for(records)
    if os.path.isfile(own):
        return own
    folder = os.path.dirname(records)
    paths = [os.path.join(folder, name) for name in reading.folders.listing(folder).files]
    maps = [
        path
        for path in paths
        if re.fullmatch(r"(?i).*(label|map|class).*\.pbtxt", os.path.basename(path))
    ]
    shared = sorted(set(maps).difference(map(map_path_for, paths))) if maps else []
    if len(shared) > 1:
        raise FormatError(f"found several label maps: rename the right one to {own}", file=records)
    return next(iter(shared), None)


def read_map(path: str) -> list[Item]:
    text = read_text(path, MAX_FILE_SIZE).replace("\r\n", "\n").replace("\r", "\n")
    items: dict[int, Item] = {}
    position = 0
    try:
        for position, fields in _blocks(text):  # noqa: B007
            item = _item(fields)
            if items.setdefault(item.label, item) != item:
                raise FormatError(f"id {item.label} is there twice")
    except FormatError as error:
        line = text.count("\n", 0, position if error.byte is None else error.byte) + 1
        raise FormatError(error.problem, file=path, line=line) from None
    if not items:
        raise FormatError("expected a label map, found no item", file=path)
    return list(items.values())


def _blocks(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Where each item starts, and its own fields."""
    depth = 0
    start = 0
    key = None
    fields: dict[str, str] = {}
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind is None:
            continue
        if kind == "other" or (not depth and token[0] != ("item" if key is None else "{")):
            raise FormatError(f"expected a label map, found {token[0][:40]!r}", byte=token.start())
        if kind == "open" or kind == "close":
            depth += 1 if kind == "open" else -1
            key = None
            if not depth:
                yield start, fields
                fields = {}
        elif key is None:
            key = token[0]
            start = start if depth else token.start()
        else:
            if depth == 1:
                fields[key] = _unquoted(token[0], token.start()) if kind == "text" else token[0]
            key = None
    if depth or key:
        raise FormatError("expected a }, found the end of the file", byte=start)


def _unquoted(token: str, position: int) -> str:
    """Protobuf writes bytes beyond ASCII in octal."""
    try:
        data = re.sub(
            rb"\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|[nrt\\'\"])", _unescaped, token[1:-1].encode()
        )
        return data.decode()
    except UnicodeDecodeError:
        raise FormatError(f"expected UTF-8 text, found {token[:40]}", byte=position) from None


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return codecs.decode(escape[0], "unicode_escape").encode("latin-1")


def _item(fields: dict[str, str]) -> Item:
    label = fields.get("id", "")
    if not label.isdecimal() or len(label) > 8 or int(label) > MAX_CLASSES:
        raise FormatError(f"expected an id from 0 to {MAX_CLASSES}, found {label[:20]!r}")
    name = fields.get("name")
    shown = fields.get("display_name") or name
    if shown is None:
        raise FormatError(f"expected a name for id {label}")
    return Item(int(label), shown, name or shown)


def map_text(names: dict[int, str], point_names: list[str]) -> bytes:
    points = "".join(
        f"  keypoints {{ id: {i} label: {_quoted(name)} }}\n" for i, name in enumerate(point_names)
    )
    items = (
        f"item {{\n  id: {i + 1}\n  name: {_quoted(name)}\n{points}}}\n"
        for i, name in names.items()
    )
    return "".join(items).encode(errors="replace")


def _quoted(text: str) -> str:
    return '"{}"'.format(re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", text))
