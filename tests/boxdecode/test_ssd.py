"""What is special to raw SSD heads. test_reference.py compares each recipe's defaults."""

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import assert_same, case_named, draw_frame
from tests.boxdecode.reference.families.ssd import RECIPES, Recipe

each_recipe = pytest.mark.parametrize("name", RECIPES)


def frame_of(name, **settings):
    return draw_frame(case_named(f"ssd {name}"), **settings)


def decoded(frame, heads, **options):
    decoder = bc.BoxDecoder("ssd", frame.model.size, **options)
    return decoder(heads, *frame.request.source_size)


@each_recipe
@pytest.mark.parametrize("order", [storage.by_role, storage.roles_reversed, storage.coarsest_first])
@pytest.mark.parametrize("memory", [storage.channels_first, storage.channels_last])
def test_orders_and_memory_layouts(name, order, memory):
    frame_of(name, order=order, memory=memory, dtype="int8").check()


@each_recipe
@pytest.mark.parametrize("num_classes", [1, 3, 7, 20])
@pytest.mark.parametrize("order", [storage.by_role, storage.roles_reversed])
def test_class_counts_in_either_order(name, num_classes, order):
    """With three classes and the background, both heads of a level have one shape."""
    frame_of(name, num_classes=num_classes, order=order).check()


@each_recipe
@pytest.mark.parametrize("num_classes", [5, 6])
def test_the_class_count_may_include_the_background(name, num_classes):
    frame = frame_of(name)
    assert_same(decoded(frame, frame.heads, num_classes=num_classes), frame.expected)


@pytest.mark.parametrize("author", ["nvidia", "tensorflow", "torchvision"])
def test_other_grids_need_their_priors(author):
    recipe = Recipe(author, (8, 4, 2), (3, 4, 4))
    frame = draw_frame(case_named("ssd NVIDIA 300")._replace(layout=recipe.layout("small", 128)))
    with pytest.raises(bc.FormatError, match="`priors` and `recipe`"):
        frame.decode()
    found = decoded(frame, frame.heads, priors=recipe.listed_priors(), recipe=author)
    assert_same(found, frame.expected)


@each_recipe
def test_two_tables_beside_their_priors(name):
    frame = frame_of(name, order=storage.by_role)
    recipe = RECIPES[name]
    tables, priors = recipe.flattened({"box": frame.heads[:6], "class": frame.heads[6:]})
    assert_same(decoded(frame, tables, priors=priors, recipe=recipe.author), frame.expected)
    with pytest.raises(bc.FormatError, match="`priors`"):
        decoded(frame, tables)


def test_given_priors_replace_the_recipes():
    frame = frame_of("TensorFlow 300", source_size=(300, 300), top_k=1)
    priors = RECIPES["TensorFlow 300"].listed_priors() * (0, 0, 0.01, 0.01) + (0.2, 0.7, 0, 0)
    (xyxy,) = decoded(frame, frame.heads, priors=priors, top_k=1).xyxy
    np.testing.assert_allclose(xyxy, [60, 210, 60, 210], atol=4)


def test_priors_in_pixels_are_refused():
    with pytest.raises(ValueError, match="priors.*fractions"):
        bc.BoxDecoder("ssd", (300, 300), priors=[[150, 150, 30, 30]])


def test_too_many_kinds_of_prior_are_refused():
    heads = [
        np.zeros((1, 33 * depth, grid, grid), np.float32) for grid in (2, 1) for depth in (4, 6)
    ]
    decoder = bc.BoxDecoder("ssd", (64, 64), priors=np.full((33 * 5, 4), 0.1), recipe="nvidia")
    with pytest.raises(bc.FormatError, match="at most 64 anchors or priors"):
        decoder(heads, 64, 64)


@each_recipe
def test_every_prior(name):
    """Random frames light only a few of the thousands."""
    frame = frame_of(name, num_classes=1, order=storage.by_role)
    recipe = RECIPES[name]
    heads = [np.zeros_like(head) for head in frame.heads[:6]]
    heads += [np.full_like(head, 3) for head in frame.heads[6:]]
    side = frame.model.size[0]
    decoder = bc.BoxDecoder("ssd", (side, side), iou_threshold=1, top_k=None)
    found = decoder(heads, side, side).xyxy
    expected = bc.geometry.convert(recipe.listed_priors() * side, "cxcywh", "xyxy").clip(0, side)
    assert found.shape == expected.shape
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=1e-3)


def is_refused(shapes, priors, recipe="torchvision"):
    heads = [np.zeros(shape, np.float32) for shape in shapes]
    options = {"priors": np.full((priors, 4), 0.1), "recipe": recipe, "channels": "first"}
    try:
        bc.BoxDecoder("ssd", (64, 64), **options)(heads, 64, 64)
    except bc.FormatError:
        return True
    return False


def test_shapes_that_priors_cannot_explain():
    one_level = [(1, 8, 3, 3), (1, 6, 3, 3)]
    assert not is_refused(one_level, 18)
    assert is_refused(one_level, 17) and is_refused(one_level, 19)
    assert is_refused(one_level, 18, recipe=None)
    assert is_refused([*one_level, (1, 6, 3, 3)], 18)
    assert is_refused([(1, 8, 3, 3), (1, 2, 3, 3)], 18)  # only a background
    assert is_refused([(1, 8, 3, 3), (1, 7, 3, 3)], 18)
    assert is_refused([(1, 6, 3, 3), (1, 9, 3, 3)], 9)
    assert is_refused([*one_level, (1, 8, 1, 1), (1, 10, 1, 1)], 20)

    tables = [(1, 4, 18), (1, 2, 18)]
    assert not is_refused(tables, 18)
    assert is_refused(tables, 17) and is_refused(tables, 19)
    assert is_refused(tables, 18, recipe=None)
    assert is_refused([(1, 4, 18), (1, 1, 18)], 18)


def test_another_recipe_needs_its_own_priors():
    frame = frame_of("SSDlite 320")
    assert_same(decoded(frame, frame.heads, recipe="torchvision"), frame.expected)
    for recipe in "nvidia", "tensorflow":
        with pytest.raises(bc.FormatError, match="`priors`"):
            decoded(frame, frame.heads, recipe=recipe)
