import cv2
import numpy as np

ROW, BOX = "0 0.5 0.5 0.2 0.4", [0, 0.5, 0.5, 0.2, 0.4]


def picture(suffix=".png", size=(200, 100), grey=0):
    """A plain picture with BOX painted red."""
    (width, height), pixels = size, np.full((size[1], size[0], 3), grey, np.uint8)
    pixels[height * 3 // 10 : height * 7 // 10, width * 2 // 5 : width * 3 // 5] = 0, 0, 255
    return cv2.imencode(suffix, pixels)[1].tobytes()


def make(root, files):
    """None stands for a picture."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = picture() if content is None else content
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return root


def pairs(*stems):
    """A picture and its label for each stem, in which {} stands for images or labels."""
    return {stem.format("images") + ".png": None for stem in stems} | {
        stem.format("labels") + ".txt": ROW for stem in stems
    }
