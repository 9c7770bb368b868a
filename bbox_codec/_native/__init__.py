"""The only code that sees the C core: typed functions that take arrays, and return or raise.

There is a module for each part of csrc/bbox_codec.h. None of them gives the bytes a meaning.
"""
