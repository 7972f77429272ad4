"""Serialising, validating and scaling a look."""

import pytest

from emokgedit.atmosphere.effects import Air
from emokgedit.atmosphere.look import Look
from emokgedit.core.errors import EmoKGEditError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "version"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        ('{"version": 4}', "version 4"),
        ('{"version": 3, "effects": {"hail": {}}}', "unknown effect.*hail"),
        ('{"version": 3, "effects": {"air": 1}}', "an object for each"),
        ('{"version": 3, "effects": {"air": {"amount": 2}}}', "air effect's amount.*0 to 1"),
        ('{"version": 3, "effects": {"air": {"colour": "grey"}}}', "a colour such as"),
        ('{"version": 1, "fog": 1}', "unknown.*fog"),
        ('{"version": 1, "haze": 9}', "from 0 to 0.7"),
        ('{"version": 1, "haze": NaN}', "from 0"),
    ],
)
def test_invalid_json_look_is_rejected(text, message):
    with pytest.raises(EmoKGEditError, match=message):
        Look.from_json(text)


def test_strength_scales_only_the_amounts():
    look = Look(exposure=1, pivot=0.3, effects=(Air(amount=0.8, wisps=0.5),))
    expected = Look(exposure=0.5, pivot=0.3, effects=(Air(amount=0.4, wisps=0.5),))
    assert look.scale_amounts(0.5) == expected


def test_spatial_effects_are_detected_by_their_amounts():
    assert Look(clarity=0.1).has_spatial_effects and Look(leaks=0.1).has_spatial_effects
    assert not Look(highlight_tint=0.1, horizon=0.7).has_spatial_effects
