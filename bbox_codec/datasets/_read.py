"""Opens a data set of any format."""

import os
import pathlib
from collections.abc import Callable
from typing import TypeVar

from .._choices import OnError
from ..errors import FormatError
from . import formats
from ._identify import Identified, Sources, identify
from ._index import Index
from ._problems import Reading, refuse_or_note
from ._stores import Files

Result = TypeVar("Result")

_NOT_DATA_SETS = {"archive": "a model archive", "payload": "a payload or a file of unknown kind"}


def read_dataset(
    source: Sources, split: str | None = None, *, on_error: OnError = "raise"
) -> Index:
    """Opens a YOLO, COCO, Pascal VOC, TFRecord or IDX data set. No picture is read yet.

    Args:
        source: a folder, a config, an annotation file, a zip, or several files of one set.
        split: the only one to read, such as "train" or "val".
        on_error: "skip" leaves out pictures with bad labels, and lists them in `problems`.

    Returns:
        A sequence of pictures, with `names`, `task`, `splits` and `problems`.

    Raises:
        FormatError: naming the file, and the picture, annotation or line in it.
        ValueError: if there is no such split.
        FileNotFoundError: if the source is not there.
    """
    return open_index(source, Reading.of(split, on_error))


def open_index(source: Sources | Index, reading: Reading) -> Index:
    if isinstance(source, Index):
        return source if reading.split is None else source.only(reading.split)
    return read_identified(identify(source, reading), reading)


def read_identified(found: Identified, reading: Reading) -> Index:
    paths = list(map(os.path.abspath, found.paths))
    if found.format == "zip":
        return _read_zip(paths[0], reading)
    if found.format == "archive" or found.format == "payload":
        problem = f"expected a data set of pictures, found {_NOT_DATA_SETS[found.format]}"
        raise FormatError(problem, file=found.paths[0])
    index = formats.read(found.format, paths, reading)
    index.problems = reading.problems
    if reading.split is not None and not index.is_one_split:
        index = index.only(reading.split)
    return index


def _read_zip(path: str, reading: Reading) -> Index:
    from ._zips import Unpacked, ZipStore

    unpacked = Unpacked(path)
    reading.store = ZipStore(Files(), unpacked)
    try:
        index = open_index(unpacked.folder, reading)
    except FormatError as error:
        error.problem = unpacked.in_users_terms(error.problem)
        error.file = unpacked.in_users_terms(error.file) if error.file else None
        raise
    except ValueError as error:
        raise ValueError(unpacked.in_users_terms(str(error))) from None
    index.source = path
    index.store = ZipStore(index.store, unpacked)
    index.problems[:] = (
        problem._replace(
            path=pathlib.Path(unpacked.in_users_terms(str(problem.path))),
            message=unpacked.in_users_terms(problem.message),
        )
        for problem in index.problems
    )
    return index


def with_each_picture(
    index: Index, work: Callable[[int], Result], skips: bool
) -> tuple[Index, list[Result]]:
    """The pictures for whose numbers `work` raises no `FormatError`, and its results for them."""
    from ..pictures.threads import attempt_all

    def attempt(number: int) -> Result:
        with index.about(number):
            return work(number)

    results = attempt_all(attempt, range(len(index)))
    errors = {number: each for number, each in enumerate(results) if isinstance(each, FormatError)}
    refuse_or_note(list(errors.values()), "pictures", skips, index.problems)
    return index.without(errors), [each for each in results if not isinstance(each, FormatError)]


def without_bad_pictures(index: Index) -> Index:
    """Leaves out, and lists, those that are missing or cut short or have unreadable outlines."""
    from ..pictures.losses import check

    def check_one(number: int) -> None:
        check(index.picture_source(number))
        if index.outlines:
            index.objects_at(index.rows_of(slice(number, number + 1))[0])

    return with_each_picture(index, check_one, skips=True)[0]
