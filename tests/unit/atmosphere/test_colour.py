"""The colour grade."""

import pytest
import torch
from hypothesis import given
from support.look_strategies import LOOKS_WITHOUT_LAYERS

from emokgedit.atmosphere.colour import apply_grade
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.parameters import parse_hex_colour
from emokgedit.imaging.colour import linear_to_oklab, srgb_to_linear

GREY_RAMP = torch.linspace(0, 1, 256).expand(3, 1, 256)
DARK_SKIN_TONES = ["#a07e56", "#604134", "#3a312a", "#292420"]  # Monk scale 6, 8, 9 and 10


@given(LOOKS_WITHOUT_LAYERS)
def test_graded_lightness_is_monotonic(look):
    lightness = linear_to_oklab(srgb_to_linear(apply_grade(GREY_RAMP, look)))[0, 0]
    assert lightness.diff().min() > -2e-3


@pytest.mark.parametrize("skin_tone", DARK_SKIN_TONES)
def test_keep_skin_reduces_the_tint_of_dark_skin(skin_tone):
    source, protected, unprotected = (
        linear_to_oklab(srgb_to_linear(apply_grade(parse_hex_colour(skin_tone), look)))[1:]
        for look in (Look(), Look(tint=-0.5, keep_skin=1), Look(tint=-0.5))
    )
    assert (protected - source).norm() < 0.4 * (unprotected - source).norm()
