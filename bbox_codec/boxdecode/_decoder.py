"""BoxDecoder: the options, and the calls that users make."""

from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from .._floats import without_float_warnings
from .._io import Source
from ..detections import DetectionBatch, Detections
from ..errors import FormatError
from ..geometry import Placement, Size
from ..geometry.sizes import Side, checked_size, frame_sizes, size_of_frame
from ..geometry.unmapping import Unmapping
from . import _archive, _pipeline, families
from ._describe import describe
from ._options import Options, checked_option
from ._outputs import Outputs, as_arrays, frames_in
from ._planning import Planner


class BoxDecoder(Options):
    """Turns a detector's raw outputs into detections in source pixels.

    Every argument is also an attribute, which may be changed between calls. What is left as None
    follows from the type, or from the outputs. One decoder can serve several threads.

    Args:
        decode_type: the model's family and task, such as "yolov8" or "yolo11-seg".
        model_size: the (width, height) of the model's input.
        score_threshold: a score must be above this.
        iou_threshold: an overlap above this suppresses the weaker box.
        top_k: the most detections to return, or None for all.
        classes: the only class ids to keep.
        agnostic: keeps one class for a cell, and lets classes suppress each other.
        multi_label: makes every class of a cell a candidate, and not only its best.
        quantization: a (scale, zero_point) for each output, which integer ones need.
        num_classes: the class count, to be checked against the outputs.
        num_keypoints: the points in each pose.
        channels: whether channels come "first" or "last".
        scores: whether scores are "logit" or "probability".
        coords: whether decoded boxes are in "pixels" or "normalized".
        angle: whether an angle channel is "raw" or needs a "sigmoid".
        strides: those of the model's levels.
        anchors: (w, h) in pixels for each level, finest first.
        priors: for "ssd", rows of cx, cy, w and h as fractions, in place of the recipe's.
        recipe: for "ssd", whose conventions the outputs follow.
        resize: how pictures were fitted to the model.
        source_size: the (width, height) for calls that give none.
        names: class names, as a list or by id, which travel with the results.

    Raises:
        TypeError: if an option has a wrong type.
        ValueError: if it has a wrong value.
    """

    _planner: Planner | None
    _advice = ""

    def __setattr__(self, name: str, value: Any) -> None:
        is_type = name == "decode_type"
        checked = families.canonical(value) if is_type else checked_option(name, value)
        vars(self).update({name: checked, "_planner": None})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_planner": None}

    def __repr__(self) -> str:
        shown = [field.name for field in fields(self)[1:] if field.name not in ("names", "priors")]
        changed = [name for name in shown if getattr(self, name) != getattr(Options, name)]
        settings = "".join(f", {name}={getattr(self, name)!r}" for name in changed)
        return f"BoxDecoder({self.decode_type!r}{settings})"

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
        **options: object,
    ) -> "BoxDecoder":
        """Makes a decoder with the settings that the vendor packaged with a model.

        Each argument replaces its packaged value, unless it is 0, "" or None.

        Args:
            path: the model's .tar.gz, or its unpacked folder.
            decode_type: needed if the archive has only a manifest.
            original_width: the source's width, for calls that give none.
            original_height: the source's height, likewise.
            score_threshold: as for the constructor.
            iou_threshold: as for the constructor.
            top_k: as for the constructor.
            **options: any of the constructor's others.

        Returns:
            The decoder.

        Raises:
            FormatError: if the archive is damaged, or has no settings.
            ValueError: if neither side gives the type or the model's size.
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
            advice = ". The archive's type can be a placeholder, so pass `decode_type`"
            vars(decoder)["_advice"] = advice
        return decoder

    def __call__(
        self,
        heads: Outputs,
        width: Side | None = None,
        height: Side | None = None,
        placement: Placement | None = None,
    ) -> Detections:
        """Decodes one frame.

        Args:
            heads: the model's outputs: an array or CPU tensor, or a list or mapping of them.
            width: the source picture's width.
            height: the source picture's height.
            placement: exactly where the source lay in the model's input, in place of `resize`.

        Returns:
            The detections, best first.

        Raises:
            FormatError: if the shapes or values do not fit the type and options.
            TypeError: if the heads are not arrays or tensors.
            ValueError: if a size or the quantization is missing or wrong.
        """
        if width is None and height is None:
            width, height = self._source_size()
        planner = self._planner or self._new_planner()
        if placement is None:
            unmapping = planner.unmapping_for(width, height)
        else:
            unmapping = _given_unmapping(width, height, placement)
        arrays, hints = as_arrays(heads)
        plans = planner.plans_for(arrays, hints)
        return without_float_warnings().run(_pipeline.decode, plans, arrays, unmapping)

    def batch(
        self,
        heads: Outputs,
        width: ArrayLike | None = None,
        height: ArrayLike | None = None,
        placement: Placement | Sequence[Placement] | None = None,
    ) -> DetectionBatch:
        """Decodes outputs that have a batch axis.

        Args:
            heads: the model's outputs, or a mapping for each frame as torchvision returns them.
            width: the source's width, or one for each frame.
            height: the same for the height.
            placement: one for all frames, or one for each.

        Returns:
            All frames' detections.

        Raises:
            FormatError: naming the first frame that does not fit.
            ValueError: if there are more or fewer sizes or placements than frames.
        """
        outputs = frames_in(heads)
        count = len(outputs)
        sizes = frame_sizes(width, height, count)
        one_placement = placement is None or isinstance(placement, Placement)
        placements: Any = [placement] * count if one_placement else placement
        if len(placements) != count:
            raise ValueError(f"expected one placement or {count}, found {len(placements)}")
        frames = []
        for index, one_frame in enumerate(outputs):
            size = size_of_frame(sizes, index) or self._source_size()
            try:
                frames.append(self(one_frame, *size, placements[index]))
            except FormatError as error:
                raise error.within(frame=index) from None
        return DetectionBatch.join(frames)

    def describe(self, heads: Outputs) -> str:
        """Prints how these outputs are read, and why.

        Args:
            heads: one frame's outputs.

        Returns:
            The same text.

        Raises:
            FormatError: if the shapes or values do not fit the type and options.
        """
        arrays, hints = as_arrays(heads)
        planner = self._planner or self._new_planner()
        plans = planner.plans_for(arrays, hints)
        plan, frame = _pipeline.open_frame(plans, arrays)
        text = describe(plan, frame, arrays, planner.resize, plans)
        print(text)
        return text

    def _source_size(self) -> Size:
        if self.source_size is None:
            raise ValueError("the source's width and height are needed, as this decoder has none")
        return self.source_size

    def _new_planner(self) -> Planner:
        # A copy, so that a change in another thread cannot reach a call that has begun.
        planner = Planner(self.frozen(), self._advice)
        vars(self)["_planner"] = planner
        return planner


@lru_cache(maxsize=256, typed=True)
def _given_unmapping(width: Any, height: Any, placement: Placement) -> Unmapping:
    if not isinstance(placement, Placement):
        raise TypeError(f"expected a Placement, found {type(placement).__name__}")
    return Unmapping(checked_size(width, height), placement)
