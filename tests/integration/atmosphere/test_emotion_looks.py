"""The looks that the editor builds for an emotion, on real photos."""

from dataclasses import replace
from functools import cache

import pytest
import torch
from pillow_lut import load_cube_file
from support.synthetic_scene import make_colour

from emokgedit.atmosphere.colour import apply_grade
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.lut import ColourLut, format_cube_file
from emokgedit.atmosphere.render import apply_look
from emokgedit.core.emotions import EMOTIONS, Target
from emokgedit.imaging.colour import compute_luminance, linear_to_oklab, srgb_to_linear
from emokgedit.imaging.conversion import from_pillow, to_pillow
from emokgedit.imaging.filters import box_blur
from emokgedit.imaging.metrics import compute_ssim
from emokgedit.photos.photo import Photo
from emokgedit.pipeline.ranking import find_best_index, format_rating_table, rate_edit

PHOTO_NAMES = ("astronaut", "chelsea", "coffee", "rocket")


@pytest.fixture(scope="module")
def plan_look(editor, photos):
    """Return a cached function from a photo name, an emotion and options to the planned look."""

    @cache
    def plan_look(photo_name, emotion, **options):
        return editor.plan(Photo(photos[photo_name]), emotion, **options).look

    return plan_look


@pytest.fixture(scope="module")
def render_sample(analyses):
    """Return a function that applies a look to the named sample photo."""
    return lambda photo_name, look: render_region(analyses[photo_name].located_region, look)


@pytest.fixture(scope="module", params=EMOTIONS)
def renders_by_strength(request, plan_look, render_sample):
    """Each sample photo rendered with the parametrised emotion at strengths 1, 0.5 and 0.01."""
    return {
        name: [
            render_sample(name, plan_look(name, request.param).scale_amounts(strength))
            for strength in (1, 0.5, 0.01)
        ]
        for name in PHOTO_NAMES
    }


def render_region(region, look):
    return apply_look(region.photo.content, look, region.subject, layers=region.layers)


def compute_clipped_fraction(image):
    return ((image.amax(0) < 2 / 255) | (image.amin(0) > 253 / 255)).float().mean()


def test_change_is_visible_and_decreases_with_strength(photos, renders_by_strength):
    for name, renders in renders_by_strength.items():
        full, half, faint = (float((render - photos[name]).abs().mean()) for render in renders)
        assert full > 0.025 and full > half > faint and faint < 0.005, name


def test_full_strength_adds_little_clipping(photos, renders_by_strength):
    for name, (render, *_) in renders_by_strength.items():
        assert compute_clipped_fraction(render) < compute_clipped_fraction(photos[name]) + 0.02


def test_fear_preserves_the_brightness_of_a_night_photo(editor, photos):
    night = photos["rocket"] * 0.35
    plan = editor.plan(Photo(night), "fear")
    result = render_region(plan.region, plan.look)
    assert compute_luminance(result).mean() > 0.8 * compute_luminance(night).mean()


def test_fear_preserves_the_structure_of_a_night_photo(editor, photos):
    night = photos["rocket"] * 0.35
    plan = editor.plan(Photo(night), "fear", ban="clouds, fog")  # these cues add structure
    result = render_region(plan.region, plan.look)
    assert compute_ssim(box_blur(night, 1), box_blur(result, 1)) > 0.8  # the blur removes grain


def test_pinned_fog_raises_the_black_level(plan_look, render_sample):
    clear, foggy = (
        render_sample("rocket", plan_look("rocket", "sadness", pin=pins, ban=("mist",)))
        for pins in ((), ("thick fog",))
    )
    assert compute_luminance(foggy).quantile(0.05) > compute_luminance(clear).quantile(0.05) + 0.03


def test_subject_mask_includes_people_outside_the_region(analyze_image, photos):
    region = analyze_image(photos["astronaut"], spare_people=True).located_region
    assert region.small_mask[60, 100] == 0 and region.subject[60, 100] == 1


def test_saved_look_reproduces_its_edit(editor, photos):
    original = editor.edit(photo := Photo(photos["rocket"]), "sadness")
    repeated = editor.edit(photo, look=Look.from_json(original.plan.look.to_json()))
    assert original.plan.look.effects and repeated.pixels.equal(original.pixels)


def test_look_differs_between_photos(plan_look):
    assert len({plan_look(name, "sadness") for name in PHOTO_NAMES}) == len(PHOTO_NAMES)


def test_keep_skin_reduces_the_hue_shift_of_skin(plan_look):
    skin = torch.tensor([[0.87, 0.67, 0.56], [0.55, 0.38, 0.27], [0.36, 0.23, 0.17]])
    skin = skin[..., None, None]  # a batch of single pixels
    protected, unprotected = (
        apply_grade(skin, replace(plan_look("astronaut", "disgust"), keep_skin=keep_skin))
        for keep_skin in (0.8, 0)
    )
    assert (protected[:, 0] > protected[:, 1]).all() and (protected[:, 1] > protected[:, 2]).all()
    source_hue, protected_hue, unprotected_hue = (
        torch.atan2(*linear_to_oklab(srgb_to_linear(colours))[:, 1:].unbind(1))
        for colours in (skin, protected, unprotected)
    )
    assert ((protected_hue - source_hue).abs() < 0.6 * (unprotected_hue - source_hue).abs()).all()


def test_cube_export_substitutes_keep_skin_for_keep_faces(plan_look):
    look = plan_look("astronaut", "disgust")
    assert format_cube_file(replace(look, keep_skin=0)) == format_cube_file(
        replace(look, keep_skin=0.8)
    )


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_lut_matches_the_cube_file_applied_by_pillow(photos, plan_look, emotion, tmp_path):
    image, look = photos["astronaut"], replace(plan_look("astronaut", emotion), keep_faces=0)
    (path := tmp_path / "look.cube").write_text(format_cube_file(look))
    expected = from_pillow(to_pillow(image).filter(load_cube_file(str(path))))
    error = (ColourLut(look)(image) - expected).abs().flatten() * 255
    assert error.mean() < 0.5 and error.quantile(0.99) < 2  # Pillow interpolates trilinearly
    assert error.quantile(0.999) < 3


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_lut_is_continuous_on_a_sky_gradient(plan_look, emotion):
    look = replace(plan_look("astronaut", emotion), keep_faces=0)
    sky = make_colour(0.3, 0.5, 0.8).lerp(make_colour(0.8, 0.85, 0.9), torch.linspace(0, 1, 4000))
    assert ColourLut(look)(sky).diff(dim=-1).abs().max() < 1 / 255


@pytest.fixture(scope="module")
def sadness_ratings(perceiver, photos, analyses, plan_look, render_sample):
    """The ratings of the unedited photo, its sadness edit, and that edit flipped vertically."""
    source, mask = photos["chelsea"], analyses["chelsea"].located_region.small_mask
    edit = render_sample("chelsea", plan_look("chelsea", "sadness"))
    return [
        rate_edit(perceiver, "small", source, candidate, Target.parse("sadness"), mask)
        for candidate in (source, edit, edit.flip(-2))
    ]


def test_edit_outranks_the_source_and_a_flipped_edit(sadness_ratings):
    assert find_best_index(sadness_ratings) == 1


def test_rating_table_warns_only_without_an_improved_candidate(sadness_ratings):
    assert "No candidate" not in format_rating_table(sadness_ratings)
    assert "No candidate" in format_rating_table(sadness_ratings[:1])
