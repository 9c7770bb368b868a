"""Reading and saving RGB pictures, and a page of a data set's."""

import cv2
import numpy as np

import bbox_codec as bc
from benchmarks.race import Race, race
from benchmarks.yolo.inputs import TWELVE_MEGAPIXELS, USUAL, data_set

FULL_HD = (1920, 1080)


def pictures(folder, size) -> list[str]:
    images = data_set(folder, 32 if size == USUAL else 4, size) / "images"
    return sorted(map(str, images.iterdir()))


@race("`drawing.read`, a JPEG of {size[0]}x{size[1]}", size=[USUAL, TWELVE_MEGAPIXELS])
def test_read(folder, size):
    return Race(
        pictures(folder, size),
        bc.drawing.read,
        {"OpenCV": lambda path: cv2.imread(path, cv2.IMREAD_COLOR_RGB)},
        parts={"the codec": "simplejpeg.decode_jpeg"},
    )


@race(
    "`drawing.save`, {suffix} of {size[0]}x{size[1]}", suffix=["jpg", "png"], size=[USUAL, FULL_HD]
)
def test_save(folder, suffix, size):
    path = folder / f"out.{suffix}"
    quality = [cv2.IMWRITE_JPEG_QUALITY, 92] if suffix == "jpg" else []

    def with_opencv(rgb):
        cv2.imwrite(str(path), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)

    def take_file(_):
        pixels = cv2.imread(str(path))
        path.unlink()
        return {"pixels": pixels}

    return Race(
        list(map(bc.drawing.read, pictures(folder, size)[:4])),
        lambda rgb: bc.drawing.save(path, rgb),
        {"OpenCV": with_opencv},
        parts={"the codec": "cv2.imencode"},
        read=take_file,
        between=lambda: path.unlink(missing_ok=True),
    )


@race("`contact_sheet`, {kind}", kind=["12 pictures", "12 of 12 megapixels", "12 mosaics"])
def test_contact_sheet(folder, kind):
    size = TWELVE_MEGAPIXELS if "megapixels" in kind else USUAL
    options = {"augment": bc.yolo.Augment(), "seed": 0} if "mosaics" in kind else {}
    data_set(folder, 48, size)
    return Race(
        np.arange(0, 48, 12).tolist(),
        lambda start: bc.drawing.contact_sheet(folder, count=12, start=start, **options),
    )
