"""Every other way to open, check and convert a data set, on pictures of 70 KB."""

import shutil
from xml.etree import ElementTree

import cv2
import numpy as np

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, race
from benchmarks.yolo.inputs import data_set

PICTURES = [20, 2000]
CORNERS = "xmin", "ymin", "xmax", "ymax"


def set_as(format, folder, pictures):
    source = data_set(folder / "source", pictures)
    (source / "data.yaml").write_text(f"train: images\nnames: {[f'c{n}' for n in range(80)]}")
    if format == "yolo":
        return source
    name = "train.tfrecord" if format == "tfrecord" else ""
    (folder / format).mkdir()
    bc.convert(source, folder / format / name, format)
    return folder / format


@race("Opening VOC, {pictures:,} pictures", pictures=PICTURES)
def test_opening_voc(folder, pictures):
    def with_element_tree(root):
        rows = []
        for path in sorted((root / "Annotations").iterdir()):
            for entry in ElementTree.parse(path).iter("object"):
                box = entry.find("bndbox")
                rows.append(
                    [int(entry.findtext("name")[1:]), *(float(box.findtext(c)) for c in CORNERS)]
                )
        return np.array(rows)

    def read(opened):
        if isinstance(opened, bc.DatasetIndex):
            objects = [picture.annotations for picture in opened]
            class_id = np.concatenate([each.class_id for each in objects])
            return {"class_id": class_id, "far": np.concatenate([e.xyxy[:, 2:] for e in objects])}
        return {"class_id": opened[:, 0], "far": opened[:, 3:]}

    inputs = [set_as("voc", folder, pictures)]
    peers = {"ElementTree": with_element_tree}
    return Race(
        inputs,
        bc.read_dataset,
        peers,
        parts={
            "the peer's own parser": ".datasets.formats.voc._parse._root_of",
            "checking objects": ".datasets.formats.voc._parse._object",
            "files, pictures and splits": REST,
        },
        read=read,
        tolerance={"far": 1e-3},  # float32
    )


@race("`inspect`, {pictures:,} pictures", pictures=PICTURES)
def test_inspecting(folder, pictures):
    """The peer only decodes each picture, as small as it can. We do so on every core."""

    def decode_all(root):
        paths = map(str, (root / "images").iterdir())
        return sum(cv2.imread(path, cv2.IMREAD_REDUCED_GRAYSCALE_8) is not None for path in paths)

    inputs = [set_as("yolo", folder, pictures)]
    return Race(
        inputs,
        lambda root: bc.inspect(root)["pictures"],
        {"OpenCV": decode_all},
        parts={"decoding pictures": ".datasets._survey.with_each_picture", "labels": REST},
    )


@race("`picture.read()`, a JPEG of 640x480")
def test_reading_pictures(folder):
    root = set_as("yolo", folder, 64)
    paths = sorted(map(str, (root / "images").iterdir()))
    pictures = list(bc.read_dataset(root))
    return Race(
        range(len(paths)),
        lambda number: pictures[number].read(),
        {"OpenCV": lambda number: cv2.imread(paths[number], cv2.IMREAD_COLOR_RGB)},
        parts={"the codec": "simplejpeg.decode_jpeg"},
    )


@race(
    "Each picture's objects, {format}, 2,000 pictures", format=["yolo", "coco", "voc", "tfrecord"]
)
def test_iterating(folder, format):
    def objects_in(root):
        return [picture.annotations for picture in bc.read_dataset(root)]

    return Race([set_as(format, folder, 2000)], objects_in)


@race(
    "`convert`, {pair[0]} to {pair[1]}, 2,000 pictures",
    pair=[("yolo", "coco"), ("coco", "voc"), ("voc", "tfrecord"), ("tfrecord", "yolo")],
)
def test_converting(folder, pair):
    out = folder / "out"
    destination = out / "train.tfrecord" if pair[1] == "tfrecord" else out
    source = set_as(pair[0], folder, 2000)

    def empty_the_output():
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    return Race(
        [source],
        lambda root: bc.convert(root, destination, pair[1]),
        floor=(
            "copying its files",
            lambda _: shutil.copytree(folder / "source", out, dirs_exist_ok=True),
        ),
        between=empty_the_output,
    )
