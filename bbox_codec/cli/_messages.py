"""The library's errors in the command line's words."""

import errno
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

# The library puts an option's name in backquotes, perhaps with the value that it suggests.
_OPTION = re.compile(r"`(\w+)(?:=([^`]*))?`")
_UNLIKE_THEIR_FLAGS = {"`on_error='skip'`": "skip_bad"}


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.errno == errno.EBADF:
        return "standard input or output is closed"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def with_flags(message: str, command: click.Command) -> str:
    """The message with each option that this command has spelled as its flag."""
    options = {param.name: param for param in command.params if isinstance(param, click.Option)}

    def as_flag(match: re.Match[str]) -> str:
        option = options.get(_UNLIKE_THEIR_FLAGS.get(match[0], match[1]))
        if option is None:
            return match[0]
        flag = next(name for name in option.opts if name.startswith("--"))
        if option.is_flag or match[2] is None:
            return flag
        return "{} {}".format(flag, match[2].strip("'"))

    return _OPTION.sub(as_flag, message)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Shows each warning as one line with the running command's flags, and no source code."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        context = click.get_current_context(silent=True)
        text = with_flags(str(message), context.command) if context else message
        click.echo(f"bbox-codec: warning: {text}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
