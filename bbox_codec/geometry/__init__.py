"""Box arithmetic: formats, clamping, rotated boxes, and where a picture sits in a model's input.

These functions take one row for each box, and return new arrays. float32 stays float32, and any
other type becomes float64. The modules beside them serve the rest of the
library, and may change.
"""

from .._choices import BoxFormat, Resize
from ._boxes import clamp, convert, denormalize, normalize, obb_corners, obb_hull, warp
from ._boxes import exif_matrix as exif_matrix
from ._placement import Fit as Fit
from ._placement import Placement
from .planes import Floats as Floats
from .sizes import Size

__all__ = [
    "BoxFormat",
    "Placement",
    "Resize",
    "Size",
    "clamp",
    "convert",
    "denormalize",
    "normalize",
    "obb_corners",
    "obb_hull",
    "warp",
]
