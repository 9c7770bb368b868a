"""A model's input in float64, from the definitions alone."""

import numpy as np

# R, G and B from Y, Cb and Cr of full range, as each recommendation's readers publish them.
YUV_TO_RGB = {
    "bt601": [[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]],
    "bt709": [[1, 0, 1.5748], [1, -0.187324, -0.468124], [1, 1.8556, 0]],
    "bt2020": [[1, 0, 1.4746], [1, -0.164553, -0.571353], [1, 1.8814, 0]],
}


def region(size, model_size, resize):
    """The left, top, width and height of the picture."""
    if resize == "stretch":
        return 0, 0, *model_size
    scale = min(model_size[0] / size[0], model_size[1] / size[1])
    width, height = (max(round(side * scale), 1) for side in size)
    if resize == "letterbox-top-left":
        return 0, 0, width, height
    return (model_size[0] - width) // 2, (model_size[1] - height) // 2, width, height


def resized(plane, size, extent):
    """`extent` is how many of the plane's pixels the picture spans, which may end in a half."""
    for axis, length, span in (1, size[0], extent[0]), (0, size[1], extent[1]):
        positions = (np.arange(length) + 0.5) * span / length - 0.5
        known = np.arange(plane.shape[axis])
        weights = np.array([np.interp(positions, known, row) for row in np.eye(len(known))])
        plane = plane @ weights if axis else weights.T @ plane
    return plane


def levels(planes, color, model_size, resize, matrix="bt601", yuv_range="limited"):
    """RGB of (height, width, 3), with NaN around the picture. There is a plane for each channel."""
    size = planes[0].shape[::-1]
    left, top, width, height = region(size, model_size, resize)
    is_yuv = color in ("nv12", "i420")
    extents = [size, *[np.divide(size, 2 if is_yuv else 1)] * 2]
    picture = np.dstack([resized(p, (width, height), e) for p, e in zip(planes, extents)])
    if is_yuv:
        picture -= 0, 128, 128
        if yuv_range == "limited":
            picture = (picture - (16, 0, 0)) * 255 / (219, 224, 224)
        picture = (picture @ np.transpose(YUV_TO_RGB[matrix])).clip(0, 255)
    canvas = np.full((*model_size[::-1], 3), np.nan)
    canvas[top : top + height, left : left + width] = picture[..., :: -1 if color == "bgr" else 1]
    return canvas
