"""Arithmetic whose overflows are checked afterwards, so that NumPy need not warn of them."""

import contextvars
from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])

with np.errstate(all="ignore"):
    _SILENT = contextvars.copy_context()
_SETTING_IS_IN_THE_CONTEXT = int(np.__version__.partition(".")[0]) >= 2


def without_float_warnings(function: Function) -> Function:
    """As `np.errstate(all="ignore")`, which takes several times as long to enter on NumPy 2."""

    def in_context(*arguments: object) -> object:
        return _SILENT.copy().run(function, *arguments)  # one context serves one thread at a time

    def in_block(*arguments: object) -> object:
        with np.errstate(all="ignore"):
            return function(*arguments)

    return cast(Function, wraps(function)(in_context if _SETTING_IS_IN_THE_CONTEXT else in_block))
