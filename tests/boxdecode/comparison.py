"""Draws a random frame, and holds what the product makes of it against the reference."""

import zlib
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

import bbox_codec as bc
from tests.boxdecode import reference, storage
from tests.boxdecode.reference import masks
from tests.boxdecode.reference.model import Layout, Model, Request
from tests.boxdecode.reference.selection import TooClose

WIDE_MODEL, TALL_MODEL = (256, 128), (128, 256)
# Neither scales to whole pixels, and both leave an odd number of spare ones in the wide model.
WIDE_PICTURE, TALL_PICTURE = (401, 152), (190, 231)

PIXEL_TOLERANCE = 2e-3
MODEL_FACTS = {field.name for field in fields(Model)}
# The product is left to infer the class count, and the others are not its options.
NOT_TOLD = {"size", "num_classes", "point_depth", "crowded", "source_size", "placement"}


class Case(NamedTuple):
    decode_type: str
    layout: Layout

    def __str__(self):
        return f"{self.decode_type} {self.layout.name}"


CASES = [Case(name, layout) for layout in reference.LAYOUTS for name in layout.decode_types]


def case_named(name):
    (case,) = [case for case in CASES if str(case) == name]
    return case


@dataclass
class Frame:
    """One frame's outputs, the options to decode them with, and the right answer."""

    model: Model
    request: Request
    options: dict
    heads: list[np.ndarray]
    expected: reference.Result

    def decoder(self):
        return bc.BoxDecoder(self.model.decode_type, self.model.size, **self.options)

    def decode(self):
        placement = self.request.placement and bc.Placement(*self.request.placement)
        return self.decoder()(self.heads, *self.request.source_size, placement=placement)

    def check(self):
        assert_same(self.decode(), self.expected)


def draw_frame(
    case,
    *,
    dtype=np.float32,
    order=storage.by_level,
    memory=storage.channels_first,
    edit=None,
    seed=0,
    **settings,
):
    """`settings` are fields of `Model` and `Request`. `edit` may change the random heads."""
    defaults = {"size": WIDE_MODEL, "source_size": WIDE_PICTURE}
    settings = defaults | case.layout.options | settings
    facts = {name: value for name, value in settings.items() if name in MODEL_FACTS}
    wishes = {name: value for name, value in settings.items() if name not in MODEL_FACTS}
    model = Model(case.decode_type, **facts)
    request = Request(**wishes)

    rng = np.random.default_rng([zlib.crc32(str(case).encode()), seed])
    for _ in range(10):
        heads = case.layout.make(rng, model)
        if edit is not None:
            edit(heads, rng)
        stored = storage.store(heads, dtype, one_scale=order is storage.joined)
        # The reference reads what was stored, so rounding is no excuse for a difference.
        real = {role: [tensor.real() for tensor in levels] for role, levels in stored.items()}
        try:
            expected = reference.decode(case.layout, real, model, request)
        except TooClose:
            continue
        if not len(expected.score):  # an empty frame would prove nothing
            continue
        tensors = order(stored)
        options = {name: value for name, value in settings.items() if name not in NOT_TOLD}
        if case.layout.needs_class_count:
            options["num_classes"] = model.num_classes
        if any(tensor.quantization for tensor in tensors):
            options["quantization"] = [tensor.quantization for tensor in tensors]
        outputs = [memory(tensor.values) for tensor in tensors]
        return Frame(model, request, options, outputs, expected)
    raise AssertionError("every frame drawn was empty or too close to call")


def assert_same(found, expected):
    """Row by row, so the order is checked too."""
    assert found.class_id.tolist() == expected.class_id.tolist()
    np.testing.assert_allclose(found.score, expected.score, rtol=2e-6)
    np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=PIXEL_TOLERANCE)

    for name in "keypoints", "obb", "masks":
        assert (getattr(found, name) is None) == (getattr(expected, name) is None), name
    if expected.keypoints is not None:
        _assert_same_rows(found.keypoints, expected.keypoints)
    if expected.obb is not None:
        _assert_same_rows(found.obb, expected.obb)
    if expected.masks is not None:
        _assert_same_masks(found.masks, expected)


def _assert_same_rows(found, expected):
    """Pixels, and then a visibility or an angle."""
    np.testing.assert_allclose(found[..., :-1], expected[..., :-1], atol=PIXEL_TOLERANCE)
    np.testing.assert_allclose(found[..., -1], expected[..., -1], atol=1e-5)


def _assert_same_masks(found, expected):
    assert found.shape == expected.masks.shape
    needed = np.zeros(found.shape, bool)
    for row, xyxy in enumerate(expected.xyxy):
        has_area = (xyxy[2:] > xyxy[:2]).all()
        if has_area:
            needed[row] = masks.needed_cells(found[row], xyxy, expected.placement)
    np.testing.assert_allclose(found[needed], expected.masks[needed], atol=1)
