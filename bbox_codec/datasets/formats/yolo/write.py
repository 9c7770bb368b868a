"""An index as Ultralytics lays a set out: images/<split>, labels/<split> and data.yaml."""

import os
from typing import Any

import yaml

from ..._chunks import FileNames, chunks, drop_ids
from ..._folders import stem_of
from ..._index import Index
from ..._naming import split_folders
from ..._writing import Writing
from ._config import MOST_UNNAMED_CLASSES, STAND_INS, UNSPLIT, key_for_split
from ._destination import keeps_its_config
from ._rows import are_outside, label_files


def write(index: Index, writing: Writing) -> None:
    index.require_boxes("YOLO")
    names = _without_gaps(index.names)
    parts = _parts(index, writing)
    depth = _point_depth(index)
    root = os.path.abspath(writing.path)
    written: dict[str, str] = {}
    with writing.folder() as outputs:
        for split, part in parts.items():
            file_names = FileNames(part, writing)
            for chunk in chunks(part):
                labels = label_files(chunk, index.task, depth, writing)
                for number, picture, data, text in zip(
                    chunk.numbers, chunk.pictures, chunk.files, labels
                ):
                    name = f"{split}/{file_names.claim(number, picture)}"
                    outputs.write(f"{writing.path}/images/{name}", data)
                    outputs.write(f"{writing.path}/labels/{stem_of(name)}.txt", text)
                    written[f"{root}/images/{name}"] = split
        config = _split_entries(list(parts)) | _meanings(index, depth) | {"names": names}
        if not keeps_its_config(root, written, index.names, config, writing.force):
            text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()
            outputs.write(os.path.join(writing.path, "data.yaml"), text)
            if STAND_INS in config:
                writing.notes.append("Ultralytics will validate on 'train', as there is no 'val'")
    drop_ids(index, writing)
    writing.drop("skeleton", len(index.pose.skeleton))


def _parts(index: Index, writing: Writing) -> dict[str, Index]:
    parts = index.by_split()
    if list(parts) == [None]:
        writing.notes.append("the pictures are in no split, and were written as 'train'")
        return {"train": index}
    folders = split_folders([UNSPLIT if split is None else key_for_split(split) for split in parts])
    return dict(zip(folders, parts.values()))


def _without_gaps(names: dict[int, str]) -> dict[int, str]:
    """Ultralytics refuses a gap. Filling it keeps ids alike between conversions of the splits."""
    count = max(names, default=0) + 1
    if count > max(len(names), MOST_UNNAMED_CLASSES):
        raise ValueError(
            f"expected class ids under {MOST_UNNAMED_CLASSES} for YOLO, found {count - 1}"
        )
    return {class_id: names.get(class_id, str(class_id)) for class_id in range(count)}


def _point_depth(index: Index) -> int:
    """Rows without visibility cannot leave a point out."""
    points = index.objects.keypoints
    if points is None or index.pose.has_visibility:
        return 3
    return 2 if points[..., 2].all() and not are_outside(points).any() else 3


def _split_entries(splits: list[str]) -> dict[str, Any]:
    """Ultralytics needs both keys, and cannot train without pictures to validate on."""
    entries: dict[str, Any] = {"train": None, "val": None}
    entries |= {split: f"images/{split}" for split in splits}
    if entries["train"] and not entries["val"]:
        entries |= {"val": entries["train"], STAND_INS: ["val"]}
    return entries


def _meanings(index: Index, depth: int) -> dict[str, Any]:
    meanings: dict[str, Any] = {} if index.task == "detect" else {"task": index.task}
    if index.objects.keypoints is not None:
        meanings["kpt_shape"] = [index.objects.keypoints.shape[1], depth]
        if index.pose.flip:
            meanings["flip_idx"] = list(index.pose.flip)
        if index.pose.names:
            meanings["kpt_names"] = {class_id: list(index.pose.names) for class_id in index.names}
    return meanings
