"""Pictures of detections and of data sets, as uint8 arrays of (height, width, 3)."""

from ..errors import needs_extra

with needs_extra("images"):
    from ._draw import draw
    from ._files import read, save
    from ._sheet import contact_sheet

__all__ = ["contact_sheet", "draw", "read", "save"]
