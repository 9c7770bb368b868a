"""Text as pixels. Words are rendered once and kept, so a video's captions cost only a join."""

import re
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from .._io import printable

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_LONGEST_CAPTION = 40
_KEPT_END = 6  # characters of a shortened caption, which is where the score is
# Tried in turn, for a text that those before lack a character of. Most systems have the first.
_FONT_FILES = (
    "DejaVuSans.ttf",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "DroidSansFallbackFull.ttf",
    "FreeSerif.ttf",
    "Arial Unicode.ttf",
)
_NOT_A_CHARACTER = "\uffff"
_PROBE_SIZE = 16
# Numbers change from frame to frame, so each digit is a piece. The text between them stays whole,
# which keeps its kerning and the joins of scripts such as Arabic.
_PIECES = re.compile(r"[0-9 ]|[^0-9]*[^0-9 ]")


def font_of(size: int) -> Font:
    """The usual font, with `size` pixels to the em."""
    return _font(_FONT_FILES[0], size)


def caption_height(size: int) -> int:
    return round(size * 1.25)


@lru_cache(maxsize=2**14)
def caption_width(caption: str, size: int) -> int:
    return sum(map(len, _columns(caption, size))) // caption_height(size)


@lru_cache(maxsize=1024)
def rendered(caption: str, size: int) -> bytes:
    """The ink's opacity, column by column, so that joining two puts them side by side."""
    return b"".join(_columns(caption, size))


def _columns(caption: str, size: int) -> list[bytes]:
    if not caption:
        return []
    margin = bytes(caption_height(size) * max(size // 5, 1))
    pieces = [_piece(text, size) for text in _PIECES.findall(_legible(caption))]
    return [margin, *pieces, margin]


@lru_cache(maxsize=2048)
def _piece(text: str, size: int) -> bytes:
    font = _font(_file_for(text) or _FONT_FILES[0], size)
    page = Image.new("L", (max(round(font.getlength(text)), 1), caption_height(size)))
    baseline = round(size * 0.97)
    ImageDraw.Draw(page).text((0, baseline), text, 255, font, anchor="ls")
    return page.transpose(Image.Transpose.TRANSPOSE).tobytes()


def _legible(caption: str) -> str:
    """One short line. Characters that no font has are spelled out, or names would look alike."""
    text = printable(_shortened(caption))
    if _file_for(text) is None:
        text = "".join(
            character if _has(_FONT_FILES[0], character) else ascii(character)[1:-1]
            for character in text
        )
    return _shortened(text)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_CAPTION:
        return text
    return f"{text[: _LONGEST_CAPTION - _KEPT_END - 3]}...{text[-_KEPT_END:]}"


def _file_for(text: str) -> str | None:
    if text.isascii():
        return _FONT_FILES[0]
    return next((file for file in _FONT_FILES if all(_has(file, each) for each in text)), None)


@lru_cache(maxsize=2**14)
def _has(file: str, character: str) -> bool:
    """Pillow cannot say, but it draws every character that a font lacks in the same way."""
    return character.isascii() or _probe(file, character) != _probe(file, _NOT_A_CHARACTER)


def _probe(file: str, character: str) -> bytes:
    page = Image.new("L", (2 * _PROBE_SIZE, 2 * _PROBE_SIZE))
    ImageDraw.Draw(page).text((0, 0), character, 255, _font(file, _PROBE_SIZE))
    return page.tobytes()


@lru_cache(maxsize=64)
def _font(file: str, size: int) -> Font:
    try:
        return ImageFont.truetype(file, size)
    except OSError:
        return ImageFont.load_default(size)
