"""Validation and normalisation of `EditOptions`, and the signatures derived from it."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emokgedit import Editor, EmoKGEditError
from emokgedit.diffusion.settings import PRESETS
from emokgedit.pipeline.option_types import NumberOption
from emokgedit.pipeline.options import OPTIONS, EditOptions

NUMBER_OPTIONS = [name for name, option in OPTIONS.items() if isinstance(option, NumberOption)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"emotion": "banana"}, "Unknown emotion"),
        ({"emotion": ["awe", "fear"]}, "`emotion` must be a string"),
        ({"strength": "1"}, "`strength` must be a number"),
        ({"candidates": "2"}, "`candidates` must be an integer"),
        ({"candidates": 2.5}, "`candidates` must be an integer"),
        ({"ban": [1]}, "`ban` must be a string or a list"),
        ({"caption": 5}, "`caption` must be a string"),
        ({"match": True}, "`match` must be the result of Editor.match"),
        ({"look": {"warmth": 1}}, "`look` must be a Look"),
        ({"mode": "slow"}, "Unknown mode"),
    ],
)
def test_invalid_value_raises_an_error_that_names_it(keywords, message):
    with pytest.raises(EmoKGEditError, match=message):
        EditOptions(**keywords)


@pytest.mark.parametrize("name", NUMBER_OPTIONS)
def test_number_outside_its_range_is_rejected(name):
    option = OPTIONS[name]
    for value in (option.minimum - 1, option.maximum + 1):
        with pytest.raises(EmoKGEditError, match=f"{name}`? must be from {option.minimum} to"):
            EditOptions(**{name: value})


@pytest.mark.parametrize("name", NUMBER_OPTIONS)
def test_number_range_is_inclusive(name):
    for value in (OPTIONS[name].minimum, OPTIONS[name].maximum):
        assert getattr(EditOptions(**{name: value}), name) == value


def test_numpy_scalars_become_python_numbers():
    options = EditOptions(strength=np.float32(0.5), seed=np.int64(3))
    assert (type(options.strength), type(options.seed)) == (float, int)


@given(st.lists(st.sampled_from(["Fog", "red  hat", " rain "])), st.sampled_from([",", "; ", "\n"]))
def test_phrase_list_equals_separated_text(phrases, separator):
    expected = tuple(" ".join(phrase.lower().split()) for phrase in phrases)
    assert EditOptions(pin=iter(phrases)).pin == expected
    assert EditOptions(pin=separator.join(phrases)).pin == expected


def test_mode_choices_equal_the_sampler_presets():
    assert OPTIONS["mode"].choices == tuple(PRESETS)


@pytest.mark.parametrize("method", [Editor.plan, Editor.edit])
def test_editor_signature_lists_every_option_with_its_default(method):
    parameters = inspect.signature(method).parameters
    assert [*parameters] == ["self", "photo", *OPTIONS]
    assert (parameters["strength"].annotation, parameters["strength"].default) == (float, 1.0)


@pytest.mark.parametrize(("method", "keyword"), [("edit", "strenght"), ("analyze", "strength")])
def test_unknown_keyword_raises_type_error(method, keyword):
    with pytest.raises(TypeError, match=keyword):
        getattr(Editor(), method)("photo.jpg", **{keyword: 1})


def test_python_manual_documents_every_option(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "python.md").read_text("utf-8")
    assert [name for name in OPTIONS if f"`{name}`" not in manual] == []
