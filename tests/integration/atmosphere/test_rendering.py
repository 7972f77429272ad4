"""Rendering arbitrary and saved looks."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data
from support.look_strategies import LOOKS_WITHOUT_LAYERS

from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.render import apply_look
from emokgedit.imaging.conversion import from_pillow, to_pillow
from emokgedit.imaging.filters import box_blur


def compute_max_level_difference(image, reference_path):
    with Image.open(reference_path) as reference:
        return np.abs(np.array(image, int) - reference).max()


@given(LOOKS_WITHOUT_LAYERS, st.integers(1, 40), st.integers(1, 40))
def test_any_look_preserves_shape_and_range(look, height, width):
    generator = torch.Generator().manual_seed(0)
    image = torch.rand(3, height, width, generator=generator).round(decimals=1)
    result = apply_look(image, look, image[0])
    assert result.shape == image.shape and result.min() >= 0 and result.max() <= 1


@given(LOOKS_WITHOUT_LAYERS)
def test_any_look_round_trips_through_json(look):
    assert Look.from_json(look.to_json()) == look


@given(LOOKS_WITHOUT_LAYERS)
def test_zero_strength_returns_the_input_image(look):
    image = torch.zeros(3, 4, 4)
    assert apply_look(image, look.scale_amounts(0)) is image


@pytest.mark.parametrize(("version", "photo_name"), [(1, "chelsea"), (2, "astronaut")])
def test_earlier_look_version_matches_its_reference_image(
    photos, fixtures_directory, version, photo_name
):
    look = Look.from_json(Look.from_file(fixtures_directory / f"look_v{version}.json").to_json())
    subject = torch.zeros(128, 128)
    subject[20:90, 30:80] = 1
    result = apply_look(photos[photo_name][:, ::4, ::4], look, subject if version == 2 else None)
    reference_path = fixtures_directory / f"look_v{version}.png"
    assert compute_max_level_difference(to_pillow(result), reference_path) <= 1


def test_version_3_look_with_all_effects_matches_its_reference_image(editor, fixtures_directory):
    source = Image.fromarray(data.rocket()).resize((160, 107), Image.Resampling.LANCZOS)
    result = editor.edit(source, look=fixtures_directory / "look_v3.json")
    assert compute_max_level_difference(result.image, fixtures_directory / "look_v3.png") <= 1


def test_vignette_is_dithered_against_banding():
    result = apply_look(torch.full((3, 600, 900), 150 / 255), Look(vignette=0.15))
    banding = box_blur(from_pillow(to_pillow(result)) - result, 6).abs().max() * 255
    assert banding < 0.15  # rounding without dither leaves 0.5 levels


def test_local_change_between_frames_does_not_affect_distant_pixels(photos, fixtures_directory):
    look, first_frame = Look.from_file(fixtures_directory / "look_v2.json"), photos["rocket"]
    second_frame = first_frame.clone()
    second_frame[:, 380:, :40] = 1  # an object enters a corner
    difference = apply_look(first_frame, look) - apply_look(second_frame, look)
    assert difference[:, :250].abs().max() < 0.5 / 255
