"""The `bbox-codec` command. Commands import NumPy only when they run, so that help is instant."""

import atexit
import gc
import os
import signal
import sys
from typing import Any, NoReturn

import click

from .. import __version__
from ._datasets import convert, inspect, show
from ._decode import decode
from ._detect import detect
from ._draw import draw
from ._evaluate import evaluate
from ._messages import describe, warnings_as_lines, with_flags
from ._postprocess import postprocess

_EXPECTED_ERRORS = (OSError, ValueError, TypeError, OverflowError, ImportError, MemoryError)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        from .._io import guarding_inputs

        try:
            with guarding_inputs(), warnings_as_lines():
                result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has all it wants, as with `| head`
            _discard_output()
            return 0
        except _EXPECTED_ERRORS as error:
            command = self.commands.get(ctx.invoked_subcommand or "", self)
            _fail(with_flags(describe(error), command))
        return result


@click.group(
    cls=_Commands,
    commands=[decode, detect, evaluate, postprocess, draw, inspect, show, convert],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="bbox-codec")
@click.pass_context
def commands(context: click.Context) -> None:
    """Decode, inspect, draw and convert the bytes around an object detector."""
    if context.invoked_subcommand not in ("decode", "postprocess"):
        _silence_picture_decoders()


def _silence_picture_decoders() -> None:
    """libpng and libjpeg print their own complaints, where we promise one line."""
    if sys.stderr and sys.stderr is sys.__stderr__:
        sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def main() -> NoReturn:
    _fill_closed_streams()
    # Exiting by exception lets a writer remove its temporary file.
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    # Nothing here gains from the BLAS threads that NumPy would start, or from the collector
    # walking its modules, and together they are a fifth of a short run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(commands.main(prog_name="bbox-codec", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except OSError as error:
        _fail(describe(error))


def _fill_closed_streams() -> None:
    """A closed stream's number would go to the next file opened, which prints would then spoil.

    Each gets a stand-in that is open the wrong way round, so using it fails as it should.
    """
    if sys.stdin is None:
        sys.stdin = open(os.open(os.devnull, os.O_WRONLY))  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def _fail(message: str, status: int = 1) -> NoReturn:
    from .._io import printable

    print(f"bbox-codec: {printable(message)}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    sys.exit(status)


def _discard_output() -> None:
    """Keeps Python from failing again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
