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
from ._detections import decode, draw, postprocess


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has all it wants, as with `| head`
            _discard_output()
            return 0
        return result


@click.group(
    cls=_Commands,
    commands=[decode, postprocess, draw, inspect, show, convert],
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
    # Exiting by exception lets a writer remove its temporary file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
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
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("out of memory")
    except (ValueError, TypeError, OverflowError, ImportError) as error:
        _fail(str(error))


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
