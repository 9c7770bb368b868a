"""Arithmetic whose overflows are checked afterwards, so that NumPy need not warn of them."""

import contextvars
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Block:
    """For NumPy 1, which keeps its setting in the thread and not in a context."""

    def run(
        self,
        job: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        with np.errstate(all="ignore"):
            return job(*arguments, **named)


with np.errstate(all="ignore"):
    _SILENT = contextvars.copy_context()
_SETTING_IS_IN_THE_CONTEXT = int(np.__version__.partition(".")[0]) >= 2

# `without_float_warnings().run(job, ...)` is several times as fast as entering `np.errstate`.
# Each call makes a new context, since one serves one thread at a time.
without_float_warnings: Callable[[], contextvars.Context | _Block] = (
    _SILENT.copy if _SETTING_IS_IN_THE_CONTEXT else _Block
)
