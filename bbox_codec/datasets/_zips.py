"""A zip as a folder. Labels are unpacked, and pictures stay in the zip behind empty files."""

import os
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import FormatError
from ..pictures.description import MAX_FILE_SIZE, Source
from ._folders import is_picture
from ._stores import Store

MAX_MEMBERS = 2**21
MAX_GROWTH = 200  # times the zip's own size, for all but its pictures
MAX_DEPTH = 64
_ALWAYS_ALLOWED = 2**26  # bytes
_UTF8_FLAG = 0x800


class Unpacked:
    """The folder goes when the last index that uses it does."""

    def __init__(self, path: str) -> None:
        self.zip_path = path
        self._temporary = os.path.realpath(tempfile.mkdtemp(prefix="bbox-codec-"))
        weakref.finalize(self, _remove, self._temporary, os.getpid())
        self._root = os.path.join(self._temporary, os.path.basename(path))
        self.pictures: dict[str, str] = {}  # the member for each empty file
        self._opened: tuple[int, zipfile.ZipFile] | None = None
        with self._errors():
            self._unpack(self._zip())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": None}

    def _zip(self) -> zipfile.ZipFile:
        if self._opened is None or self._opened[0] != os.getpid():  # forks would share a position
            self._opened = os.getpid(), zipfile.ZipFile(self.zip_path)
        return self._opened[1]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            RuntimeError,
            UnicodeDecodeError,
        ) as error:
            cause = "it needs a password" if "password" in str(error) else str(error)
            raise FormatError(
                f"expected a zip that we can read, but: {cause}", file=self.zip_path
            ) from None
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            name = os.path.relpath(error.filename, self._root)
            raise FormatError(
                f"expected one member called {name!r}, found two", file=self.zip_path
            ) from None

    def _unpack(self, archive: zipfile.ZipFile) -> None:
        members = [
            member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))
        ]
        self._check_sizes(members)
        os.mkdir(self._root)
        folders = set()
        for member in members:
            path = os.path.join(self._root, *self._parts_of(member))
            if (folder := os.path.dirname(path)) not in folders:
                folders.add(folder)
                os.makedirs(folder, exist_ok=True)
            with open(path, "xb") as file:
                if is_picture(path):
                    self.pictures[path] = member.filename
                else:
                    with archive.open(member) as content:
                        shutil.copyfileobj(content, file)

    def _check_sizes(self, members: list[zipfile.ZipInfo]) -> None:
        """A member never yields more than its stated size."""
        most = _ALWAYS_ALLOWED + MAX_GROWTH * os.path.getsize(self.zip_path)
        if len(members) > MAX_MEMBERS:
            raise FormatError(
                f"expected at most {MAX_MEMBERS} files: unpack it first", file=self.zip_path
            )
        if sum(member.file_size for member in members if not is_picture(member.filename)) > most:
            problem = (
                f"expected it to unpack to at most {MAX_GROWTH} times its size: unpack it first"
            )
            raise FormatError(problem, file=self.zip_path)

    def _parts_of(self, member: zipfile.ZipInfo) -> list[str]:
        name = member.filename
        if not member.flag_bits & _UTF8_FLAG:  # most tools write UTF-8 without saying so
            name = os.fsdecode(name.encode("cp437"))
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts or not 0 < len(parts) <= MAX_DEPTH:
            problem = (
                f"expected a name inside the zip, at most {MAX_DEPTH} deep, found {name[:200]!r}"
            )
            raise FormatError(problem, file=self.zip_path)
        return parts

    @property
    def folder(self) -> str:
        """Inside any folders that only wrap the data set."""
        folder = self._root
        while True:
            names = [name for name in os.listdir(folder) if name[0] != "." and name != "__MACOSX"]
            if len(names) != 1 or not os.path.isdir(os.path.join(folder, names[0])):
                return folder
            folder = os.path.join(folder, names[0])

    def read(self, path: str) -> bytes:
        with self._errors():
            member = self._zip().getinfo(self.pictures[path])
            if member.file_size > MAX_FILE_SIZE:
                raise FormatError(f"expected at most {MAX_FILE_SIZE} bytes of picture")
            return self._zip().read(member)

    def in_users_terms(self, text: str) -> str:
        return text.replace(self._temporary, os.path.dirname(self.zip_path))


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class ZipStore:
    """Another store, whose files are in a zip."""

    def __init__(self, inner: Store, unpacked: Unpacked) -> None:
        self._inner = inner
        self._unpacked = unpacked

    def source(self, location: Any) -> Source:
        source = self._inner.source(location)
        is_packed = isinstance(source, str) and source in self._unpacked.pictures
        return self._unpacked.read(str(source)) if is_packed else source

    def label(self, location: Any) -> str:
        return self._unpacked.in_users_terms(self._inner.label(location))

    def file(self, location: Any) -> str:
        file = self._inner.file(location)
        return self._unpacked.zip_path if os.path.exists(file) else file
