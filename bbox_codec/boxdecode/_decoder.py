"""BoxDecoder: the options, and the calls that users make."""

from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from .._io import Source
from ..detections import DetectionBatch, Detections
from ..errors import FormatError
from ..geometry import Placement, Size, corner_limits, frame_sizes
from . import _archive, _pipeline, families
from ._heads import BFLOAT16, Array, Memory, as_arrays
from ._options import Options, checked_option
from ._plan import Plan, plans_for
from ._survivors import Survivors

_MAX_CACHED_PLANS = 16
_usual_placement = lru_cache(maxsize=256)(Placement.fit)


class BoxDecoder(Options):
    """Turns a detector's raw heads into detections in source pixels.

    Only `decode_type` and `model_size`, as (width, height), are required. The other options are
    described in docs/heads.md. All are attributes, and may be changed between calls. One decoder
    can serve several threads.
    """

    _plans: dict[object, list[Plan]]
    _advice = ""

    def __setattr__(self, name: str, value: Any) -> None:
        checked = (
            families.canonical(value) if name == "decode_type" else checked_option(name, value)
        )
        vars(self).update({name: checked, "_plans": {}})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}

    def __repr__(self) -> str:
        values = {
            field.name: getattr(self, field.name)
            for field in fields(self)[1:]
            if field.name != "names"
        }
        changed = (
            f", {name}={value!r}"
            for name, value in values.items()
            if value != getattr(Options, name)
        )
        return f"BoxDecoder({self.decode_type!r}{''.join(changed)})"

    @classmethod
    def from_archive(
        cls,
        path: Source,
        decode_type: str | None = "",
        original_width: int | None = 0,
        original_height: int | None = 0,
        score_threshold: float | None = 0.0,
        iou_threshold: float | None = 0.0,
        top_k: int | None = 0,
        **options: Any,
    ) -> "BoxDecoder":
        """A decoder with the settings packaged in a model's .tar.gz, or in its unpacked folder.

        Each argument replaces its packaged value, unless it is 0, "" or None.
        """
        overrides = options | {
            "decode_type": decode_type,
            "original_width": original_width,
            "original_height": original_height,
            "score_threshold": score_threshold,
            "iou_threshold": iou_threshold,
            "top_k": top_k,
        }
        decoder = cls(**_archive.decoder_options(_archive.read_archive(path), overrides))
        if not decode_type:
            vars(decoder)["_advice"] = (
                "; the archive's type can be a placeholder, so pass decode_type"
            )
        return decoder

    def __call__(
        self,
        heads: Any,
        width: int | None = None,
        height: int | None = None,
        placement: Placement | None = None,
    ) -> Detections:
        """Decodes one frame's heads: an array or CPU tensor, or a list of them.

        `width` and `height` are the source picture's. `placement` says exactly where that lay in
        the model's input, in place of the `resize` rule.
        """
        size = self._size(width, height)
        if placement is None:
            resize = self.resize or families.BY_TYPE[self.decode_type].resize
            placement = _usual_placement(size, self.model_size, resize)
        elif not isinstance(placement, Placement):
            raise TypeError(f"expected a Placement, found {type(placement).__name__}")
        return _pipeline.decode(self._survivors(as_arrays(heads)), size, placement)

    def batch(
        self,
        heads: Any,
        width: ArrayLike | None = None,
        height: ArrayLike | None = None,
        placement: Placement | Sequence[Placement] | None = None,
    ) -> DetectionBatch:
        """Decodes heads with a batch axis. Sizes and placements may be one for each frame."""
        arrays = as_arrays(heads)
        if (
            len({array.shape[:1] for array in arrays}) != 1
            or min(array.ndim for array in arrays) < 3
        ):
            shapes = ", ".join(str(list(array.shape)) for array in arrays)
            raise FormatError(f"expected heads that start with one batch axis, found {shapes}")
        count = len(arrays[0])
        sizes = (
            frame_sizes(width, height, count) if width is not None else self._size(width, height)
        )
        one_placement = placement is None or isinstance(placement, Placement)
        placements: Any = [placement] * count if one_placement else placement
        if len(placements) != count:
            raise ValueError(f"expected one placement or {count}, found {len(placements)}")
        frames = []
        for i in range(count):
            size: Any = sizes if isinstance(sizes, tuple) or sizes is None else sizes[i].tolist()
            try:
                frames.append(self([a[i : i + 1] for a in arrays], size[0], size[1], placements[i]))
            except FormatError as error:
                raise error.within(frame=i) from None
        return DetectionBatch.join(frames)

    def describe(self, heads: Any) -> str:
        """Prints what is inferred from these heads, and returns the same text."""
        arrays = as_arrays(heads)
        survivors = self._survivors(arrays)
        plan, layout = survivors.plan, survivors.plan.layout
        strides = sorted({block.stride for block in layout.blocks} - {0})
        threshold = plan.iou_threshold
        facts = {
            "type": "{} at {}x{}".format(self.decode_type, *self.model_size),
            "layout": f"{layout.form}, channels {layout.channels}",
            "strides": ", ".join(map(str, strides)),
            "classes": layout.num_classes or "numbered in each row",
            "scores": "logits" if survivors.logits else "probabilities",
            "coords": not strides
            and layout.activated
            and ("normalized" if survivors.is_normalized("box") else "pixels"),
            "selection": "every class of a cell" if layout.every_class else "best class of a cell",
            "NMS": "none" if threshold is None else f"IoU above {threshold}",
            "resize": self.resize or families.BY_TYPE[self.decode_type].resize,
        }
        blocks = [*layout.blocks, *filter(None, [layout.prototypes])]
        for number, array in enumerate(arrays):
            roles = {
                role: None
                for block in blocks
                for role, field in block.fields.items()
                if field.head == number
            }
            dtype = "bfloat16" if array.dtype == BFLOAT16 else array.dtype
            facts[f"head {number}"] = f"{dtype} {list(array.shape)}: {', '.join(roles)}"
        text = "\n".join(f"{name:10} {fact}" for name, fact in facts.items() if fact)
        print(text)
        return text

    def _size(self, width: Any, height: Any) -> Size:
        if width is None and height is None:
            if self.source_size is None:
                raise ValueError(
                    "the source's width and height are needed, as this decoder has none"
                )
            return self.source_size
        return corner_limits(width, height)[0]

    def _survivors(self, arrays: list[Array]) -> Survivors:
        known = self._plans
        key = tuple([(array.shape, array.strides, array.dtype) for array in arrays])
        if (plans := known.get(key)) is None:
            if len(known) >= _MAX_CACHED_PLANS:
                known.clear()
            plans = known[key] = plans_for(
                arrays, families.BY_TYPE[self.decode_type], self, self._advice
            )
        if scattered := plans[0].scattered_heads:
            return self._survivors(
                [a.copy() if i in scattered else a for i, a in enumerate(arrays)]
            )
        return _pipeline.survivors_for(plans, Memory(arrays))
