"""Box arithmetic."""

from ._boxes import *  # noqa: F403
