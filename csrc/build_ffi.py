"""Tells cffi how to build `bbox_codec._native._core`. Paths are relative to the project's root."""

import re
from pathlib import Path

from cffi import FFI

SOURCES = Path("csrc")

builder = FFI()
builder.cdef(re.sub(r"(?m)^#.*$", "", (SOURCES / "bbox_codec.h").read_text(encoding="utf-8")))
builder.set_source(
    "bbox_codec._native._core",
    '#include "bbox_codec.h"',
    sources=sorted(map(str, SOURCES.glob("*.c"))),
    depends=sorted(map(str, SOURCES.glob("*.h"))),
    include_dirs=[str(SOURCES)],
    libraries=["m"],
    extra_compile_args=f"@{SOURCES / 'flags.txt'} -fvisibility=hidden".split(),
)
