"""The size of a model, from its outputs' shapes alone."""

from dataclasses import replace
from typing import Any

from ..geometry import Size
from ..geometry.sizes import USUAL_MODEL_SIZE
from . import families
from ._advice import likely_sizes
from ._decoder import BoxDecoder
from ._layout import Layout, heads_of
from ._matching import USUAL_STRIDES
from ._outputs import Outputs, as_arrays, is_batch, shapes_text


def infer_model_size(heads: Outputs, decode_type: str, **options: object) -> Size:
    """Finds the size of the model that gave these heads, at its family's usual strides.

    A table's shape gives only the number of cells, so it is taken to be from a square model. If the
    boxes show another size, decoding them is refused with that size.

    Args:
        heads: one frame's outputs, or a batch of them.
        decode_type: as for `BoxDecoder`.
        **options: any of `BoxDecoder`'s others.

    Returns:
        The model's (width, height).

    Raises:
        ValueError: where shapes cannot tell, as for outputs that are already selected.
    """
    given: dict[str, Any] = options
    settings = BoxDecoder(decode_type, USUAL_MODEL_SIZE, **given).frozen()
    family = families.BY_TYPE[settings.decode_type]
    arrays, hints = as_arrays(heads)
    described = heads_of([a[:1] for a in arrays] if is_batch(arrays) else arrays, hints)
    stride = min(settings.strides or [family.finest_stride])
    is_stretched = (settings.resize or family.resize) == "stretch" and settings.coords != "pixels"
    for match in families.matches(described, settings):
        has_grid = match.layout.strides or match.layout.blocks[0].stride
        if is_stretched and not has_grid and "pixels" not in match.maths.units:
            return USUAL_MODEL_SIZE  # fractions of a stretched picture do not depend on it
    found = set()
    for size in likely_sizes(described, stride):
        for match in families.matches(described, replace(settings, model_size=size)):
            if _shows_its_size(match.layout, stride, bool(settings.strides)):
                found.add(size)
    # The channels of a table can pass for the cells of a tiny model.
    if not found or (len(found) > 1 and len(described) > 1):
        shapes = shapes_text([head.shape for head in described])
        raise ValueError(
            f"the shapes {shapes} do not show a {decode_type} model's size: give its `model_size`"
        )
    return max(found)


def _shows_its_size(layout: Layout, finest_stride: int, strides_are_given: bool) -> bool:
    if layout.prototypes:
        return True
    if layout.strides:  # a P6 model has as many cells as a P2 model of half its size
        return strides_are_given or tuple(layout.strides) == USUAL_STRIDES
    return layout.blocks[0].stride == finest_stride
