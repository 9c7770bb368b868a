"""Raw SSD: six heads of offsets from priors, and six of class logits with background first."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from .. import scenes
from ..maths import corners, sigmoid, softmax
from ..model import Cells, Layout, Policy

MOBILE_SCALES = [0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1]
NVIDIA_SCALES = [pixels / 300 for pixels in (21, 45, 99, 153, 207, 261, 315)]
NVIDIA_STEPS = [8, 16, 32, 64, 100, 300]


@dataclass(frozen=True)
class Recipe:
    """Its tables have a row for each level, prior, row and column, in that order."""

    author: str
    grids: tuple[int, ...]
    counts: tuple[int, ...]  # of the priors in a cell

    def sides(self, level):
        scales = NVIDIA_SCALES if self.author == "nvidia" else MOBILE_SCALES
        scale = scales[level]
        between = math.sqrt(scale * scales[level + 1])
        if self.author != "tensorflow":
            shapes = [(scale, 1), (between, 1), *((scale, r) for r in (2, 1 / 2, 3, 1 / 3))]
        elif level == 0:
            shapes = [(0.1, 1), (scale, 2), (scale, 1 / 2)]
        else:
            shapes = [*((scale, r) for r in (1, 2, 1 / 2, 3, 0.3333)), (between, 1)]
        sides = [(size * math.sqrt(ratio), size / math.sqrt(ratio)) for size, ratio in shapes]
        return sides[: self.counts[level]]

    @cached_property
    def priors_by_level(self):
        """Each is (priors, rows, columns, 4)."""
        levels = []
        for level, grid in enumerate(self.grids):
            step = NVIDIA_STEPS[level] / 300 if self.author == "nvidia" else 1 / grid
            places = product(self.sides(level), range(grid), range(grid))
            priors = np.array([((x + 0.5) * step, (y + 0.5) * step, *wh) for wh, y, x in places])
            if self.author != "tensorflow":
                priors = priors.clip(0, 1)
            levels.append(priors.reshape(-1, grid, grid, 4))
        return levels

    def channel(self, level, prior, index, depth):
        if self.author == "nvidia":
            return index * self.counts[level] + prior
        return prior * depth + index

    def to_table(self, maps):
        tables = []
        for level, head in enumerate(maps):
            depth = head.shape[1] // self.counts[level]
            for prior in range(self.counts[level]):
                planes = head[0, self.channel(level, prior, np.arange(depth), depth)]
                tables.append(planes.reshape(depth, -1).T)
        return np.vstack(tables)

    def make(self, rng, model):
        depth = 1 + model.num_classes
        heads = {"box": [], "class": []}
        for level, (grid, count) in enumerate(zip(self.grids, self.counts)):
            heads["box"].append(rng.uniform(-1.5, 1.5, (1, 4 * count, grid, grid)))
            logits = scenes.background_logits(rng, (1, depth * count, grid, grid))
            background = self.channel(level, np.arange(count), 0, depth)
            logits[0, background] = rng.uniform(0, 1, (count, grid, grid))
            for prior in range(count):
                self._add_object(rng, logits[0], level, prior)
            heads["class"].append(logits)
        return heads

    def _add_object(self, rng, logits, level, prior):
        """With two classes, in two cells side by side."""
        depth = len(logits) // self.counts[level]
        row, column = rng.integers(self.grids[level], size=2)
        for class_id in rng.integers(1, depth, 2):
            cells = logits[self.channel(level, prior, class_id, depth), row, column : column + 2]
            cells[:] = scenes.object_logits(rng, cells.shape)

    def read(self, heads, model):
        priors = np.vstack([level.reshape(-1, 4) for level in self.priors_by_level])
        offsets = self.to_table(heads["box"])
        if self.author == "tensorflow":
            offsets = offsets[:, [1, 0, 3, 2]]
        centre = priors[:, :2] + 0.1 * offsets[:, :2] * priors[:, 2:]
        size = priors[:, 2:] * np.exp(0.2 * offsets[:, 2:])
        activate = sigmoid if self.author == "tensorflow" else softmax
        scores = activate(self.to_table(heads["class"]))
        scores[:, 0] = 0
        return Cells(corners(centre * model.size, size * model.size), scores)

    def listed_priors(self):
        """In the order of the author's own code, which is how a user would have them."""
        axes = (0, 1, 2, 3) if self.author == "nvidia" else (1, 2, 0, 3)
        return np.vstack([level.transpose(axes).reshape(-1, 4) for level in self.priors_by_level])

    def flattened(self, heads):
        """The heads as two tables, and the priors in their order."""
        tables = [self.to_table(heads[role])[None] for role in ("box", "class")]
        return tables, np.vstack([level.reshape(-1, 4) for level in self.priors_by_level])

    def layout(self, name, side):
        iou = {"nvidia": 0.45, "tensorflow": 0.6, "torchvision": 0.55}[self.author]
        policy = Policy(every_class=True, default_iou=iou, clips_first=self.author == "torchvision")
        facts = {"is_rigid": True, "options": {"size": (side, side)}}
        return Layout(name, ["ssd"], self.make, self.read, policy, "stretch", **facts)


RECIPES = {
    "NVIDIA 300": Recipe("nvidia", (38, 19, 10, 5, 3, 1), (4, 6, 6, 6, 4, 4)),
    "TensorFlow 300": Recipe("tensorflow", (19, 10, 5, 3, 2, 1), (3, 6, 6, 6, 6, 6)),
    "TensorFlow 320": Recipe("tensorflow", (20, 10, 5, 3, 2, 1), (3, 6, 6, 6, 6, 6)),
    "SSDlite 320": Recipe("torchvision", (20, 10, 5, 3, 2, 1), (6, 6, 6, 6, 6, 6)),
}
LAYOUTS = [recipe.layout(name, int(name[-3:])) for name, recipe in RECIPES.items()]
