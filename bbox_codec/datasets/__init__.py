"""Whole files and data sets of any format: what they are, and converting between them."""

from ._convert import convert
from ._inspect import inspect

__all__ = ["convert", "inspect"]
