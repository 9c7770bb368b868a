"""The one way to write: outputs appear whole and together, or not at all."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from ._commit import Move, commit, hidden_name, sync
from ._compression import Sink, compressing
from ._inputs import refuse_if_input
from ._source import Path

# These name a file that is already open, often for appending, so they are added to.
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


class _Draft(NamedTuple):
    name: str  # as the caller gave it, for messages
    temporary: str
    in_new_folder: bool  # then it arrives with that folder


class Outputs:
    """Files that are written under hidden names, and take their own when the block succeeds.

    A replaced file keeps its mode and owner, a link is followed, and a pipe or device is written
    to in place. No input of the current job is replaced: see `guarding_inputs`.

    Args:
        replace: whether a file that exists may be replaced or removed.
        make_folders: whether missing folders are made, which also appear only at the end.
    """

    def __init__(self, *, replace: bool = True, make_folders: bool = False) -> None:
        self._replace = replace
        self._make_folders = make_folders
        self._process = os.getpid()
        self._drafts: dict[str, _Draft] = {}  # by real path
        self._removals: list[str] = []
        self._real_folders: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}  # for each real folder, where its drafts are
        self._new_folders: list[Move] = []

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if os.getpid() != self._process:
            return  # a forked child must leave its parent's files alone
        try:
            if kind is None:
                self._commit()
        finally:
            self._discard()

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        """A file for the content of `path`."""
        name = os.fspath(path)
        old = _status(name)
        in_place = old and is_stream(name)
        try:
            with self._open_stream(name) if in_place else self._open_draft(name, old) as file:
                yield file
        except OSError as error:
            if error.errno and ".bbox-codec-" in str(error.filename or ".bbox-codec-"):
                error.filename = name
            raise

    def write(self, path: Path, data: bytes) -> None:
        name = os.fspath(path)
        folder, _, base = name.rpartition(os.sep)
        real_folder = self._real_folders.get(folder, "")
        stand_in = self._stand_ins.get(real_folder, real_folder)
        target = f"{real_folder}{os.sep}{base}"
        if stand_in == real_folder or not base or target in self._drafts:
            with self.open(name) as file:
                file.write(data)
            return
        # In a folder that we have just made there is nothing to look out for, which saves half.
        draft = self._drafts[target] = _Draft(name, f"{stand_in}{os.sep}{base}", True)
        try:
            _write_new(draft.temporary, data)
        except OSError as error:
            error.filename = name
            raise

    def remove(self, path: str) -> None:
        """Marks an old file that goes when the new ones come. Of a link, only the link goes."""
        self.check(path)
        folder, name = os.path.split(path)
        self._removals.append(os.path.join(self._real_folder(folder), name))

    def divert(self, path: Path, other: str) -> None:
        """Gives what was written for `path` to a new file, and leaves `path` as it was."""
        draft = self._drafts.pop(self._target_of(os.fspath(path)))
        self._drafts[self._target_of(other)] = draft._replace(name=other)

    def check(self, path: str) -> None:
        """Refuses now, before any long work, a file that may not be replaced."""
        old = _status(path)
        if old and stat.S_ISREG(old.st_mode):
            self._check_old(path, old)

    def _check_old(self, name: str, old: os.stat_result) -> None:
        refuse_if_input(name, old)
        if not self._replace:
            raise FileExistsError(errno.EEXIST, "it exists; pass `force=True` to replace it", name)

    def _open_stream(self, name: str) -> BinaryIO:
        status = os.stat(name)
        if stat.S_ISREG(status.st_mode):
            refuse_if_input(name, status)
        return open(name, "ab")

    def _open_draft(self, name: str, old: os.stat_result | None) -> BinaryIO:
        if old:
            self._check_old(name, old)
        if not os.path.basename(name):
            raise IsADirectoryError(errno.EISDIR, "expected the name of a file", name)
        target = self._target_of(name)
        if target in self._drafts:
            raise ValueError(f"{name} and {self._drafts[target].name} are the same file")
        folder, base = os.path.split(target)
        stand_in = self._stand_in_for(folder)
        in_new_folder = stand_in != folder
        temporary = (
            os.path.join(stand_in, base) if in_new_folder else hidden_name(folder, "partial")
        )
        self._drafts[target] = _Draft(name, temporary, in_new_folder)
        mode = 0o600 if old else 0o666  # private until it gets the old file's mode
        return open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode))

    def _target_of(self, name: str) -> str:
        if os.path.islink(name):
            return os.path.realpath(name)
        folder, base = os.path.split(name)
        return os.path.join(self._real_folder(folder), base)

    def _real_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return self._real_folders[folder]

    def _stand_in_for(self, folder: str) -> str:
        """The folder itself if it exists, and otherwise a hidden one that will become it."""
        if not self._make_folders:
            return folder
        if folder not in self._stand_ins:
            self._stand_ins[folder] = folder if os.path.lexists(folder) else self._draft(folder)
        return self._stand_ins[folder]

    def _draft(self, folder: str) -> str:
        parent, name = os.path.split(folder)
        parent_stand_in = self._stand_in_for(parent)
        if parent_stand_in == parent:
            stand_in = hidden_name(parent, "partial")
            self._new_folders.append(Move(stand_in, folder))
        else:
            stand_in = os.path.join(parent_stand_in, name)
        os.mkdir(stand_in)
        return stand_in

    def _commit(self) -> None:
        arrivals = [move for folder in self._new_folders for move in _merged(folder)]
        for target, draft in self._drafts.items():
            if not draft.in_new_folder:
                arrivals.append(Move(draft.temporary, target))
        old = [path for path in self._removals if path not in self._drafts]
        for path in old:
            self.check(path)
        replaced = {move: status for move in arrivals if (status := _status(move.target))}
        for move, status in replaced.items():
            # Inputs may have been read, and files made, since the draft was opened.
            self._check_old(self._name_of(move.target), status)
            old.append(move.target)
        if old:
            drafts = [draft.temporary for draft in self._drafts.values()]
            new_folders = [new for real, new in self._stand_ins.items() if new != real]
            sync(drafts + new_folders)
        for move, status in replaced.items():
            _copy_access(status, move.source)
        try:
            commit(arrivals, old)
        except OSError as error:
            if error.filename2:
                named = error.filename if error.filename in old else error.filename2
                raise OSError(error.errno, error.strerror, self._name_of(named)) from None
            raise
        self._drafts.clear()

    def _name_of(self, target: str) -> str:
        return self._drafts[target].name if target in self._drafts else target

    def _discard(self) -> None:
        for draft in self._drafts.values():
            with suppress(OSError):
                os.unlink(draft.temporary)
        for folder in self._new_folders:
            shutil.rmtree(folder.source, ignore_errors=True)


def is_stream(path: Path) -> bool:
    """Whether it is written to in place, as a pipe or device is."""
    name = os.fspath(path)
    return os.path.exists(name) and (name.startswith(_DESCRIPTORS) or not os.path.isfile(name))


def _write_new(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, memoryview(data)[written:])
    finally:
        os.close(descriptor)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _merged(move: Move) -> Iterator[Move]:
    """A new folder's move, or its entries' moves if another program has made it meanwhile."""
    if not os.path.isdir(move.target):
        yield move
        return
    for name in sorted(os.listdir(move.source)):
        yield from _merged(Move(os.path.join(move.source, name), os.path.join(move.target, name)))


def _copy_access(old: os.stat_result, path: str) -> None:
    # Only root may give a file away, and FAT has neither owners nor modes.
    with suppress(OSError):
        os.chown(path, -1, old.st_gid)
        os.chown(path, old.st_uid, -1)
    with suppress(PermissionError):
        os.chmod(path, stat.S_IMODE(old.st_mode))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """One file that takes the place of `path` if the block succeeds."""
    with Outputs() as outputs, outputs.open(path) as file:
        yield file


@contextmanager
def open_sink(path: Path) -> Iterator[Sink]:
    """As `replacing`, but compressed if the name's suffix asks for that."""
    with replacing(path) as file, compressing(file, path) as sink:
        yield sink
