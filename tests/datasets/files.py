"""Small data sets, written without the library."""

import json

ANNOTATION = {"image_id": 1, "category_id": 7, "bbox": [80, 30, 40, 40]}
IMAGE = {"id": 1, "file_name": "a.png", "width": 200, "height": 100}
CATEGORIES = [{"id": 7, "name": "cat"}]


def coco(*others, images=(IMAGE,), categories=CATEGORIES, **first):
    """The text of a file whose annotations differ from ANNOTATION in the given keys."""
    changes = enumerate([first, *others], 1)
    annotations = [ANNOTATION | {"id": number} | change for number, change in changes]
    content = {"images": list(images), "annotations": annotations, "categories": categories}
    return json.dumps(content, indent=1, ensure_ascii=False)


def coco_set(*others, **first):
    return {"a.png": None, "a.json": coco(*others, **first)}


def voc_object(name="cat", box=(80, 30, 120, 70), more=""):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*box)
    return f"<object>{more}\n<name>{name}</name><bndbox>{corners}</bndbox></object>\n"


def voc(*objects, name="a.png", size=(200, 100)):
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size)
    body = "".join(objects or [voc_object()])
    return f"<annotation>\n<filename>{name}</filename>{sides}\n{body}</annotation>\n"


def boxes(picture):
    return picture.annotations.xyxy.round(2).tolist()


def layout(dataset):
    return sorted(
        (picture.split or "", picture.name, len(picture.annotations)) for picture in dataset
    )


def resaved(text):
    """A text file as editors and other systems save it."""
    crlf = text.replace("\n", "\r\n")
    return [
        each.encode() for each in (text, "\ufeff" + crlf, f"\n{text}\n\n", text.replace("\n", "\r"))
    ]
