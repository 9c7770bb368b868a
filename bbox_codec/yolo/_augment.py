"""Draws each step's random numbers, and runs the steps in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any

from numpy.random import Generator

from .. import geometry
from ..annotations import Annotations
from ..datasets import DatasetIndex
from ..pictures.files import Pixels
from . import steps
from .steps import Sample, Scene

_LIMITS = {"degrees": 360, "shear": 89, "perspective": 0.01}


@dataclass
class Augment:
    """How training samples vary. To add or replace a step, override the method that has it.

    `mosaic`, `mixup`, `flipud` and `fliplr` are probabilities. The other numbers are the ± limits
    of uniform draws: angles in degrees, and the rest as fractions.
    """

    mosaic: float = 1.0
    mixup: float = 0.0
    degrees: float = 0.0
    translate: float = 0.1
    scale: float = 0.5
    shear: float = 0.0
    perspective: float = 0.0
    hsv_h: float = 0.015
    hsv_s: float = 0.7
    hsv_v: float = 0.4
    flipud: float = 0.0
    fliplr: float = 0.5
    albumentations: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(Augment)[:-1]):
            limit = _LIMITS.get(name, 1)
            if not 0 <= getattr(self, name) <= limit:
                raise ValueError(f"expected {name} from 0 to {limit}, found {getattr(self, name)}")
        if self.albumentations is not None and not callable(self.albumentations):
            raise TypeError("expected albumentations to be callable, such as a Compose")

    def __call__(
        self, sample: Sample, draw: Callable[[], Sample], size: int, rng: Generator
    ) -> Sample:
        """`sample`, and each further one from `draw`, has a long side of `size`."""
        sample = self.arrange(sample, draw, size, rng)
        if rng.random() < self.mixup:
            sample = steps.mixup(sample, self.arrange(draw(), draw, size, rng), rng.beta(32, 32))
        if self.albumentations is not None:
            sample = steps.albumentations(sample, self.albumentations, int(rng.integers(2**32)))
            if sample[0].shape != (3, size, size):
                sample = steps.letterbox(sample, size)
        return self.flip(self.recolor(sample, rng), rng)

    def preview(
        self, dataset: DatasetIndex, start: int, seed: int | None
    ) -> Iterator[tuple[Pixels, Annotations]]:
        """For `drawing.contact_sheet`: samples as RGB (height, width, 3), with their objects."""
        from ._dataset import Dataset

        samples = Dataset(dataset, augment=self, seed=seed)
        for number in range(start, len(samples)):
            image, rows = samples[number]
            size = image.shape[2], image.shape[1]
            xyxy = geometry.denormalize(geometry.convert(rows[:, 1:], "cxcywh", "xyxy"), *size)
            yield image.transpose(1, 2, 0).copy(), Annotations(xyxy, rows[:, 0].astype(int), size)

    def arrange(
        self, sample: Sample, draw: Callable[[], Sample], size: int, rng: Generator
    ) -> Sample:
        """A mosaic or a letterbox, seen through a random perspective."""
        if rng.random() < self.mosaic:
            x, y = rng.integers(size // 2, size + size // 2, 2, endpoint=True).tolist()
            scene = steps.mosaic([sample, draw(), draw(), draw()], (x, y), size)
        else:
            scene = Scene.of(steps.letterbox(sample, size))
        matrix = steps.random_matrix(
            rng,
            scene.size,
            size,
            degrees=self.degrees,
            translate=self.translate,
            scale=self.scale,
            shear=self.shear,
            perspective=self.perspective,
        )
        return steps.warp(scene, matrix, size)

    def recolor(self, sample: Sample, rng: Generator) -> Sample:
        if not (self.hsv_h or self.hsv_s or self.hsv_v):
            return sample
        hue, saturation, value = (
            rng.uniform(-1, 1, 3) * (self.hsv_h, self.hsv_s, self.hsv_v)
        ).tolist()
        return steps.hsv(sample, hue, 1 + saturation, 1 + value)

    def flip(self, sample: Sample, rng: Generator) -> Sample:
        if rng.random() < self.flipud:
            sample = steps.flip_up_down(sample)
        return steps.flip_left_right(sample) if rng.random() < self.fliplr else sample
