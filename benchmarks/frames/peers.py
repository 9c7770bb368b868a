"""Preprocessing with OpenCV: as it is usually written, and as fast as we can make it."""

import cv2
import numpy as np

PAD = 114
FROM_YUV = {"nv12": cv2.COLOR_YUV2RGB_NV12, "i420": cv2.COLOR_YUV2RGB_I420}
TO_RGB = FROM_YUV | {"bgr": cv2.COLOR_BGR2RGB, "gray": cv2.COLOR_GRAY2RGB}


def letterbox(size, side):
    """The left, top, width and height of the picture."""
    scale = side / max(size)
    width, height = round(size[0] * scale), round(size[1] * scale)
    return (side - width) // 2, (side - height) // 2, width, height


def usual(size, side, color, dtype):
    """Resize, pad, swap, transpose and divide, each into a new array."""
    left, top, width, height = letterbox(size, side)
    borders = top, side - height - top, left, side - width - left

    def prepare(frame):
        if color in FROM_YUV:
            frame = cv2.cvtColor(frame, FROM_YUV[color])
        small = cv2.resize(frame, (width, height))
        padded = cv2.copyMakeBorder(small, *borders, cv2.BORDER_CONSTANT, value=(PAD,) * 3)
        rgb = padded if color in FROM_YUV else cv2.cvtColor(padded, TO_RGB[color])
        if dtype == "int8":
            return (rgb.astype(np.int16) - 128).astype(np.int8)[None]
        pixels = np.ascontiguousarray(rgb.transpose(2, 0, 1), np.float32)[None]
        pixels /= 255
        return pixels.astype(dtype, copy=False)

    return prepare


class Tuned:
    """Every buffer is kept, the border is written only once, and colours change after shrinking."""

    def __init__(self, size, side, color, dtype):
        left, top, width, height = letterbox(size, side)
        self.size, self.small_size, self.color = size, (width, height), color
        self.small = np.empty((height, width, 3), np.uint8)
        self.planes = list(np.empty((3, height, width), np.uint8))
        self.yuv = np.empty((height * 3 // 2, width), np.uint8)
        rows, columns = slice(top, top + height), slice(left, left + width)
        if dtype == "int8":
            self.out = np.full((1, side, side, 3), PAD - 128, np.int8)
            self.inside = self.out[0, rows, columns].view(np.uint8)
        else:
            self.out = np.full((1, 3, side, side), PAD / 255, dtype)
            self.inside = self.out[0, :, rows, columns]

    def __call__(self, frame):
        if self.color == "gray":
            self.store_planes([self.resized(frame, self.planes[0])] * 3)
            return self.out
        is_bgr = self.color == "bgr"
        small = self.resized(frame, self.small) if is_bgr else self.rgb_of_yuv(frame)
        if self.out.dtype == np.int8:
            rgb = cv2.cvtColor(small, cv2.COLOR_BGR2RGB, self.inside) if is_bgr else small
            np.bitwise_xor(rgb, 128, out=self.inside)
        else:
            cv2.split(small, self.planes)
            self.store_planes(self.planes[::-1] if is_bgr else self.planes)
        return self.out

    def resized(self, pixels, out):
        if pixels.shape == out.shape:
            return pixels
        if pixels.shape[1] == 3 * out.shape[1]:  # then each sample falls on a pixel
            return cv2.resize(pixels[1:, 1:], None, out, 1 / 3, 1 / 3, cv2.INTER_NEAREST)
        return cv2.resize(pixels, out.shape[1::-1], out)

    def rgb_of_yuv(self, frame):
        """Shrinking the planes first halves the chroma's detail, which we do not."""
        (width, height), (small_width, small_height) = self.size, self.small_size
        self.resized(frame[:height], self.yuv[:small_height])
        if self.color == "nv12":
            small = self.yuv[small_height:].reshape(-1, small_width // 2, 2)
            self.resized(frame[height:].reshape(-1, width // 2, 2), small)
        else:
            small = self.yuv[small_height:].reshape(2, -1, small_width // 2)
            for plane, out in zip(frame[height:].reshape(2, -1, width // 2), small):
                self.resized(plane, out)
        return cv2.cvtColor(self.yuv, FROM_YUV[self.color], self.small)

    def store_planes(self, planes):
        for plane, out in zip(planes, self.inside):
            depth = cv2.CV_16F if out.dtype == np.float16 else cv2.CV_32F
            cv2.addWeighted(plane, 1 / 255, plane, 0, 0, out, depth)  # faster than NumPy or a table
