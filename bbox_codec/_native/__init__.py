"""The only code that sees the C core."""

from ._ffi import *  # noqa: F403
