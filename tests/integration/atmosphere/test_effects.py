"""The scene-aware effects, rendered on synthetic scenes with known layers."""

import json
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.look_strategies import create_parameter_strategy
from support.synthetic_scene import (
    HORIZON,
    SKY,
    create_meadow_layers,
    create_object,
    create_scene,
    crop_person,
    crop_region,
    make_colour,
    render_effects,
)

from emokgedit.atmosphere.effects import EFFECTS, Air, Lamps, Lens, Light, Rays, Sky, Wear, Weather
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.look_builder import build_look
from emokgedit.atmosphere.parameters import parse_hex_colour
from emokgedit.atmosphere.render import apply_look
from emokgedit.cues.catalogue import load_catalogue, load_treatments
from emokgedit.imaging.colour import compute_luminance, linear_to_oklab, srgb_to_linear
from emokgedit.imaging.filters import box_blur

# Tones 1, 4, 6, 8, 9 and 10 of the Monk scale.
SKIN_TONES = ["#f6ede4", "#eadaba", "#a07e56", "#604134", "#3a312a", "#292420"]
RED_SKY = Sky(1, "#c02010", "#c02010")
SCENE = create_scene(create_object("person", "person", {"animate"}))
ALL_EFFECTS = st.tuples(*map(create_parameter_strategy, EFFECTS.values()))
PRECIPITATION = [Weather(rain=1), Weather(snow=1)]


@pytest.fixture(scope="module")
def meadow_layers():
    return create_meadow_layers(SCENE)


@pytest.fixture(scope="module")
def all_class_layers():
    """Small synthetic `Layers` with a lamp, and with ground in every mask class that cues use."""
    ground = ("ground", "foliage", "water", "wall", "food", "lamps")
    layers = create_meadow_layers(SCENE, 128, 192, ground=ground)
    crop_region(layers.image, 0.6, 0.66, 0.2, 0.24)[:] = 1
    return layers


@pytest.fixture(scope="module", params=SKIN_TONES)
def skin_tone_layers(request):
    """Small synthetic `Layers` with the parametrised skin tone, and that tone in Oklab."""
    colour = parse_hex_colour(request.param)
    layers = create_meadow_layers(SCENE, 128, 192, skin=colour.flatten().tolist())
    return layers, linear_to_oklab(srgb_to_linear(colour)).flatten()


@settings(max_examples=15)
@given(ALL_EFFECTS, st.integers(1, 90), st.integers(1, 90))
def test_any_effects_give_a_valid_image_with_protected_pixels_unchanged(
    analyses, effects, height, width
):
    image = torch.rand(3, height, width, generator=torch.Generator().manual_seed(0)).round()
    look, protect = Look(keep_faces=1, effects=effects), torch.zeros(height, width)
    protect[: height // 2] = 1
    result = apply_look(image, look, None, protect, analyses["rocket"].located_region.layers)
    assert result.shape == image.shape and result.min() >= 0 and result.max() <= 1
    assert result[:, : height // 2].equal(image[:, : height // 2])


@settings(max_examples=15)
@given(ALL_EFFECTS)
def test_any_effects_round_trip_through_json(effects):
    look = Look(keep_faces=1, effects=effects)
    assert Look.from_json(look.to_json()) == look and json.loads(look.to_json())["version"] == 3


@pytest.mark.parametrize("text", load_catalogue())
def test_cue_is_visible_and_scales_with_strength(all_class_layers, text):
    layers, image = all_class_layers, all_class_layers.image
    look = build_look([(load_catalogue()[text], 1)], layers, Look(), 0.3)
    full, faint = (
        (apply_look(image, look.scale_amounts(strength), layers=layers) - image).abs()
        for strength in (1, 0.01)
    )
    assert full.max() > 0.03
    # The strongest cues change a pixel by 70 levels, so 1% of that is nearly one level.
    assert faint.mean() < min(1 / 255, full.mean(), 0.001 + 0.05 * full.mean())


def test_sky_is_replaced_inside_a_fine_lattice_without_a_halo():
    layers, tower_box = create_meadow_layers(SCENE, 1400, 2100), (0.2, HORIZON, 0.2, 0.26)
    tower = crop_region(layers.image, *tower_box)
    for start in range(3):
        tower[:, start::14], tower[..., start::14] = 0.12, 0.12
    crop_region(layers.logits[0], *tower_box)[:] = -2  # the segmentation has a solid tower
    result, expected_sky = render_effects(layers, RED_SKY), parse_hex_colour(RED_SKY.top)
    rendered_tower = crop_region(result, *tower_box)
    assert (rendered_tower[:, 8::14, 8::14] - expected_sky).abs().mean() < 0.06
    assert (rendered_tower[:, 1::14] - 0.12).abs().mean() < 0.06
    adjacent_sky = crop_region(result, 0.22, 0.4, 0.261, 0.3)
    assert (adjacent_sky - expected_sky).abs().mean(-2).max() < 0.04


def test_replaced_sky_has_no_banding():
    sky = crop_region(render_effects(create_meadow_layers(SCENE, 1400, 2100), Sky(1)), 0, 0.4)
    assert box_blur(sky, 2).diff(dim=-2).abs().max() < 1 / 255
    assert (sky[:, :1] - make_colour(*SKY)).abs().max() > 0.1


def test_water_reflects_the_sky_colour():
    def measure_redness(ground_class):
        result = render_effects(create_meadow_layers(SCENE, ground=(ground_class,)), RED_SKY)
        red, green, _ = crop_region(result, 0.7, 1, 0, 0.5)
        return float((red - green).mean())

    assert measure_redness("water") > 0.1 > 0 > measure_redness("ground")


def measure_fog_gradient(layers):
    """Return the luminance that fog adds to `layers` at the horizon minus at the bottom edge."""
    added = compute_luminance(render_effects(layers, Air(0.8, wisps=0)) - layers.image)
    return (
        crop_region(added, 0.48, 0.55, 0, 0.5).mean() - crop_region(added, 0.93, 1, 0, 0.5).mean()
    )


def test_fog_density_increases_with_distance(meadow_layers):
    assert measure_fog_gradient(meadow_layers) > 0.15


def test_user_depth_map_overrides_the_fog_distance(meadow_layers):
    inverted_depth = torch.linspace(1, 0, 320)[:, None].expand(320, 480)
    # This ramp also spans the sky, so the depth difference of the two strips is about halved.
    assert measure_fog_gradient(replace(meadow_layers, user_depth=inverted_depth)) < -0.1


@pytest.mark.parametrize("weather", PRECIPITATION)
def test_person_occludes_most_precipitation(weather):
    luminance = compute_luminance(render_effects(create_meadow_layers(SCENE, 640, 960), weather))
    detail = (luminance - box_blur(luminance, 3)).abs()
    assert crop_region(detail, 0.05, 0.4).mean() > 3 * crop_person(detail, 0.03).mean()


@pytest.mark.parametrize("weather", PRECIPITATION)
def test_precipitation_is_skipped_indoors(weather):
    layers = create_meadow_layers(SCENE, environment="indoor")
    assert (render_effects(layers, weather) - layers.image).abs().max() < 0.015


@pytest.mark.parametrize("sun_x", [0.2, 0.75])
def test_rays_originate_at_the_detected_sun(sun_x):
    layers = create_meadow_layers(SCENE)
    y, x = torch.meshgrid(torch.arange(320), torch.arange(480), indexing="ij")
    glare = torch.exp(-torch.hypot(y - 80.0, x - 480 * sun_x) / 60)
    layers.image.lerp_(make_colour(1, 0.97, 0.85), (1.4 * glare).clamp(max=1))
    assert layers.light_source[:3] == pytest.approx((0.25, sun_x, 1), abs=0.05)
    added = compute_luminance(render_effects(layers, Rays(1, 0.5)) - layers.image)
    below_sun, opposite_side = (
        crop_region(added, 0.46, 0.5, centre - 0.15, centre + 0.15)
        for centre in (sun_x, 0.95 - sun_x)
    )
    assert below_sun.mean() > 1.5 * opposite_side.mean() > 0


def test_white_cloud_is_not_detected_as_the_sun():
    layers = create_meadow_layers(SCENE)
    crop_region(layers.image, 0.1, 0.18, 0.3, 0.42)[:] = 1
    assert layers.light_source.visibility < 0.1 and layers.light_source.y < 0


def test_lamps_effect_restores_only_lamps_in_a_darkened_scene():
    layers = create_meadow_layers(SCENE, attributes=frozenset({"night"}))
    crop_region(layers.image, 0.6, 0.65, 0.2, 0.23)[:] = 1
    unlit = render_effects(layers, Light(shadow=1))
    lit = render_effects(layers, Light(shadow=1), Lamps(1))
    lamp_box = 0.615, 0.635, 0.21, 0.22
    assert crop_region(unlit, *lamp_box).max() < 0.8 and crop_region(lit, *lamp_box).min() > 0.9
    assert crop_region(lit - unlit, 0.8, 1).abs().max() < 0.01


def test_lens_blur_follows_depth_up_to_the_subject_edge(meadow_layers):
    source, result = meadow_layers.image, render_effects(meadow_layers, Lens(blur=1))

    def measure_sharpness(*box):
        after, before = (crop_region(image, *box).diff(dim=-1).std() for image in (result, source))
        return float(after / before)

    assert measure_sharpness(0.52, 0.58, 0.1, 0.4) < 0.3
    assert measure_sharpness(0.52, 0.58, 0.81, 0.85) < 0.3  # adjacent to the head
    assert measure_sharpness(0.84, 0.9, 0.1, 0.4) > 0.9  # the ground at the person's depth
    assert crop_person(result - source, 0.01).abs().max() < 0.02


def test_stains_change_walls_but_not_a_person():
    layers = create_meadow_layers(SCENE, ground=("wall",))
    change = (render_effects(layers, Wear(1, 1)) - layers.image).abs()
    assert crop_region(change, 0.5, 1, 0, 0.5).mean() > 0.02 > crop_person(change, 0.01).max()


@pytest.mark.parametrize("emotion", ["anger", "disgust", "fear", "sadness"])
def test_keep_faces_preserves_skin_lightness_and_chroma(skin_tone_layers, emotion):
    layers, source_lab = skin_tone_layers
    source_lightness, source_chroma = source_lab[0], source_lab[1:]
    for treatment in load_treatments(emotion)[:4:3]:
        look = build_look([(cue, 1) for cue in treatment.cues], layers, Look(), 0.3)
        result = apply_look(layers.image, replace(look, keep_faces=1), layers=layers)
        skin_colour = crop_person(result, 0.04).mean((1, 2), keepdim=True)
        lab = linear_to_oklab(srgb_to_linear(skin_colour)).flatten()
        assert lab[0] > min(0.9 * source_lightness, 0.45)
        relative_chroma = lab[1:] @ source_chroma / source_chroma.norm() / lab[0]
        assert relative_chroma > 0.3 * min(0.1, source_chroma.norm() / source_lightness)
