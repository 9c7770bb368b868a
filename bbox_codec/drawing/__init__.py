"""Pictures of detections and of data sets. They are uint8 RGB arrays of (height, width, 3)."""

from ..errors import needs_extra

with needs_extra("images"):
    from ._draw import draw, read, save
    from ._sheet import contact_sheet

__all__ = ["contact_sheet", "draw", "read", "save"]
