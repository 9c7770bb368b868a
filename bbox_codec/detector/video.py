"""Videos in and out, through PyAV."""

from ..errors import needs_extra

with needs_extra("video"):
    from ._video_in import VideoFrame, VideoReader
    from ._video_out import VideoWriter, write_video

__all__ = ["VideoFrame", "VideoReader", "VideoWriter", "write_video"]
