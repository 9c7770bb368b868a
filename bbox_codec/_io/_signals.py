"""Holding back Ctrl-C and its relatives, for work that must not stop halfway."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def handling(numbers: Sequence[int], handle: Callable[[int], None]) -> Iterator[None]:
    """Sends these signals to `handle` during the block, if this is the main thread."""
    previous = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                handler = signal.getsignal(number)
                is_ours_to_change = handler is not None and handler is not signal.SIG_IGN
                if is_ours_to_change:
                    previous[number] = handler
                    signal.signal(number, lambda received, _: handle(received))
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted(numbers: Sequence[int] = STOP_SIGNALS) -> Iterator[None]:
    """These signals take effect only once the block has ended.

    Blocking them would not do: another thread, such as one of NumPy's, would then receive them.
    """
    received: list[int] = []
    try:
        with handling(numbers, received.append):
            yield
    finally:
        for number in dict.fromkeys(received):
            signal.raise_signal(number)


def signals_that_raise() -> list[int]:
    """The usual interruptions that now have a Python handler, and so can become exceptions."""
    usual = *STOP_SIGNALS, signal.SIGALRM
    return [number for number in usual if callable(signal.getsignal(number))]
