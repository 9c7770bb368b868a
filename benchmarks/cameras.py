"""The picture sizes that inputs are drawn from, so that no memoised size flatters a contender."""

import numpy as np

Size = tuple[int, int]

CAMERAS: list[Size] = [
    (640, 480),
    (800, 600),
    (1024, 768),
    (1280, 720),
    (1280, 960),
    (1920, 1080),
    (2560, 1440),
    (3840, 2160),
]


def any_camera(rng: np.random.Generator) -> Size:
    return CAMERAS[rng.integers(len(CAMERAS))]
