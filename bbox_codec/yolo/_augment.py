"""Draws each step's random numbers, and runs the steps in order."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from .._native.pictures import size_of_planes
from ..annotations import Annotations
from ..datasets import DatasetIndex
from ..pictures.files import Pixels
from . import _pixels, steps
from ._samples import Sample, SampleSize, Scene, width_and_height

LIMITS = {
    "mosaic": 1,
    "mixup": 1,
    "degrees": 360,
    "translate": 1,
    "scale": 1,
    "shear": 89,
    "perspective": 0.01,
    "hsv_h": 1,
    "hsv_s": 1,
    "hsv_v": 1,
    "flipud": 1,
    "fliplr": 1,
}


@dataclass
class Augment:
    """How training samples vary. To add or replace a step, override the method that has it.

    What is not a probability is the ± limit of a uniform draw.

    Args:
        mosaic: the probability of laying four pictures together.
        mixup: the probability of blending in a second sample.
        degrees: of rotation.
        translate: as a fraction of the sample's sides.
        scale: the change from 1.
        shear: in degrees, on each axis.
        perspective: the tilt for each pixel, on each axis.
        hsv_h: the hue's turn, as a fraction of the circle.
        hsv_s: the change from 1 of the saturation's gain.
        hsv_v: the same for the value.
        flipud: the probability of turning a sample upside down.
        fliplr: the probability of mirroring it.
        albumentations: a `Compose`, or any callable like one.

    Raises:
        ValueError: for a number out of range.
        TypeError: if `albumentations` cannot be called.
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
        for name, limit in LIMITS.items():
            value = getattr(self, name)
            if not 0 <= value <= limit:
                raise ValueError(f"expected {name} from 0 to {limit}, found {value}")
        if self.albumentations is not None and not callable(self.albumentations):
            raise TypeError("expected albumentations to be callable, such as a Compose")

    def __call__(
        self, sample: Sample, draw: Callable[[], Sample], size: SampleSize, rng: Generator
    ) -> Sample:
        """Runs every step.

        Args:
            sample: a picture, scaled to fit `size`, and its labels.
            draw: gives another such sample at each call.
            size: the data set's `image_size`.
            rng: the source of every random number.

        Returns:
            A sample of that size.
        """
        sample = self.arrange(sample, draw, size, rng)
        if rng.random() < self.mixup:
            other = self.arrange(draw(), draw, size, rng)
            sample = steps.mixup(sample, other, rng.beta(32, 32))
        if self.albumentations is not None:
            sample = steps.albumentations(sample, self.albumentations, int(rng.integers(2**32)))
            if size_of_planes(sample[0]) != width_and_height(size):
                sample = steps.letterbox(sample, size)
        sample = self.recolor(sample, rng)
        return self.flip(sample, rng)

    def arrange(
        self, sample: Sample, draw: Callable[[], Sample], size: SampleSize, rng: Generator
    ) -> Sample:
        """Makes a mosaic or a letterbox, seen through a random perspective.

        Args:
            sample: a picture, scaled to fit `size`, and its labels.
            draw: gives another such sample at each call.
            size: the data set's `image_size`.
            rng: the source of every random number.

        Returns:
            A sample of that size.
        """
        if rng.random() < self.mosaic:
            width, height = width_and_height(size)
            x = int(rng.integers(width + 1)) + width // 2
            y = int(rng.integers(height + 1)) + height // 2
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
        """Changes hue, saturation and value at random.

        Args:
            sample: an image and its labels.
            rng: the source of every random number.

        Returns:
            The recoloured image, and the same labels.
        """
        limits = self.hsv_h, self.hsv_s, self.hsv_v
        if not any(limits):
            return sample
        hue, saturation, value = (rng.uniform(-1, 1, 3) * limits).tolist()
        return steps.hsv(sample, hue, 1 + saturation, 1 + value)

    def flip(self, sample: Sample, rng: Generator) -> Sample:
        """Flips each way with its probability.

        Args:
            sample: an image and its labels.
            rng: the source of every random number.

        Returns:
            The sample, flipped or not.

        Raises:
            ValueError: for keypoints without a `flip_idx`.
        """
        if rng.random() < self.flipud:
            sample = steps.flip_up_down(sample)
        if rng.random() < self.fliplr:
            sample = steps.flip_left_right(sample)
        return sample

    def preview(
        self, dataset: DatasetIndex, start: int, seed: int | None
    ) -> Iterator[tuple[Pixels, Annotations]]:
        """Makes samples of a data set's own task, for `drawing.contact_sheet`.

        Keypoints without a `flip_idx` cannot be trained with flips, and are shown without.

        Args:
            dataset: from `read_dataset`.
            start: the first picture's number.
            seed: repeats the samples.

        Yields:
            RGB (height, width, 3), and its objects.
        """
        from ._dataset import Dataset

        task: Any = "detect" if dataset.task == "classify" else dataset.task
        augment = copy(self)
        if task == "pose" and dataset.pose.flip is None:
            augment.fliplr = augment.flipud = 0
        samples = Dataset(dataset, task=task, augment=augment, seed=seed)
        for number in range(start, len(samples)):
            image, objects = samples[number]
            yield _pixels.interleaved(image), objects
