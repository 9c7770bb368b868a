"""Codecs for the bytes around an object detector.

Each part loads on first use. `__init__.pyi` lists the names, for type checkers and for that.
"""

import lazy_loader

__version__ = "0.1.0"

_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
_NEED_EXTRAS = ("drawing", "yolo")  # so that `import *` works without those
__all__ = [name for name in _names if name not in _NEED_EXTRAS]


def __getattr__(name: str) -> object:
    globals()[name] = _load(name)  # loading it each time would take as long as decoding a frame
    return globals()[name]
