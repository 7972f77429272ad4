"""The estimated region of real photos, and the options that change it."""

from dataclasses import replace

import numpy as np
import pytest

from emokgedit.imaging.resampling import resize

LEFT_CAT, RIGHT_CAT, BETWEEN_CATS = (210, 157), (210, 742), (210, 450)  # pixels (y, x)


@pytest.fixture(scope="module")
def two_cat_image(photos):
    image = resize(photos["rocket"][:, :120], 400, 900).clone()
    cat = resize(photos["chelsea"][..., 60:380], 220, 235)
    image[:, 100:320, 40:275], image[:, 100:320, 625:860] = cat, cat.flip(-1)
    return image


def test_region_includes_two_separate_subjects(analyze_image, two_cat_image):
    mask = analyze_image(two_cat_image).region
    assert mask[LEFT_CAT] == mask[RIGHT_CAT] == 1
    assert mask[BETWEEN_CATS] == 0


def test_largest_only_keeps_one_of_two_subjects(analyze_image, two_cat_image):
    region = analyze_image(two_cat_image).located_region
    options = replace(region.options, largest_only=True)
    mask = replace(region, options=options).compute_photo_mask()
    assert mask[LEFT_CAT] + mask[RIGHT_CAT] == 1


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_uniform_image_has_valid_analysis(editor, level):
    analysis = editor.analyze(np.full((90, 120, 3), level))
    assert sum(analysis.scores.values()) == pytest.approx(1, abs=1e-4)
    assert 0.01 < analysis.region.mean() < 0.8
    assert analysis.caption.startswith("a photo")


def test_region_equals_user_mask_minus_protect_mask(analyze_image, photos):
    user_mask, protect_mask = np.zeros((64, 64)), np.zeros((512, 512))
    user_mask[:, :32], protect_mask[:100] = 1, 1
    mask = analyze_image(photos["astronaut"], mask=user_mask, protect=protect_mask).region
    assert not mask[:100].any()
    assert not mask[:, 270:].any()
    assert mask[130:, :240].min() > 0.999


def test_spare_people_moves_region_off_the_person(analyze_image, photos):
    mask = analyze_image(photos["astronaut"], spare_people=True).region
    assert not mask[30:500, 60:340].any()
    assert mask.any()


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket"])
def test_regions_of_increasing_coverage_are_nested(analyze_image, photos, analyses, name):
    mask = analyses[name].located_region.small_mask
    coverages = (min(1, float(mask.mean() * factor)) for factor in (0.5, 1.5))
    smaller, larger = (
        analyze_image(photos[name], coverage=coverage).located_region.small_mask
        for coverage in coverages
    )
    assert (smaller * mask).sum() > 0.95 * smaller.sum()
    assert (larger * mask).sum() > 0.95 * mask.sum()
