"""Cropping a photo, applying a known edit to the crop, and stitching it back."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.synthetic_scene import make_colour
from torch.nn import functional

from emokgedit.core.box import Box
from emokgedit.imaging.buffers import IntegerImage
from emokgedit.imaging.filters import box_blur
from emokgedit.imaging.layout import to_channels_last
from emokgedit.imaging.masks import dilate_with_falloff
from emokgedit.imaging.resampling import resize
from emokgedit.perception.region.region import Region, RegionOptions
from emokgedit.photos.photo import Photo
from emokgedit.stitching.crop import create_whole_frame_placement, crop_region
from emokgedit.stitching.stitch import stitch_external_edit, stitch_sampler_edit

SIZE = (800, 1200)
MASK = torch.zeros(SIZE)
MASK[280:520, 430:770] = 1
MASK_INTERIOR = (..., slice(330, 470), slice(480, 720))
GRAIN = 0.02 * torch.randn(SIZE, generator=torch.Generator().manual_seed(0))
BLUE_SHIFT = make_colour(-0.1, 0.0, 0.2)


def crop_around_mask(image, mask, resolution):
    """Return the `Placement` for a user's `mask`, for which a region needs no model output."""
    options = RegionOptions(coverage=0, feather=0, whole_frame=False, mask=mask)
    region = Region(Photo(image, known_content_box=Box()), None, None, None, options)
    return crop_region(image, region, resolution)


def simulate_vae(image):
    """Return `image` blurred, with lower contrast and a tint."""
    return image.lerp(box_blur(image, 1), 0.7) * 0.93 + make_colour(0.05, 0.02, 0.0)


def apply_zoom(image, zoom, shift=0.0):
    matrix = torch.tensor([[[1 / zoom, 0, 2 * shift], [0, 1 / zoom, -2 * shift]]])
    grid = functional.affine_grid(matrix, image[None].shape, False)
    return functional.grid_sample(image[None], grid, "bicubic", "reflection", False)[0]


def extract_detail(image):
    """Return the flattened high-frequency band of `image` in `MASK_INTERIOR`."""
    return (image - box_blur(image, 1))[MASK_INTERIOR].mean(0).flatten()


def compute_detail_correlation(image, expected):
    return torch.corrcoef(torch.stack([extract_detail(image), extract_detail(expected)]))[0, 1]


def compute_psnr(image, expected):
    return -10 * float((image - expected).square().mean().log10())


@pytest.fixture(scope="module")
def grainy_image(photos):
    return (0.15 + 0.6 * resize(photos["coffee"], *SIZE) + GRAIN).clamp(0, 1)


@pytest.fixture(scope="module")
def placement(grainy_image):
    return crop_around_mask(grainy_image, MASK, 256)


@pytest.fixture(scope="module")
def whole_frame_placement(grainy_image):
    return create_whole_frame_placement(grainy_image, (320, 480), None, None)


@pytest.fixture(scope="module")
def wide_placement(grainy_image):
    mask = torch.zeros(SIZE)
    mask[150:650, 200:1000] = 1
    return crop_around_mask(grainy_image, mask, 832)


@pytest.fixture(scope="module")
def round_trip_result(placement):
    return stitch_sampler_edit(placement, simulate_vae(placement.crop))


@pytest.fixture(scope="module")
def recoloured_crop(placement):
    return simulate_vae(placement.crop + BLUE_SHIFT * placement.mask)


@pytest.fixture(scope="module")
def recoloured_result(placement, recoloured_crop):
    return stitch_sampler_edit(placement, recoloured_crop)


@pytest.fixture(scope="module")
def aligned_external_result(placement, recoloured_crop):
    return stitch_external_edit(placement, recoloured_crop)


@given(
    st.integers(1, 500),
    st.integers(1, 500),
    st.lists(st.tuples(st.floats(0, 0.99), st.floats(0, 0.99)), max_size=3),
)
def test_crop_covers_mask_and_round_trips_at_any_image_size(height, width, points):
    image, mask = torch.full((3, height, width), 0.5), torch.zeros(height, width)
    for y, x in points:
        mask[int(y * height), int(x * width)] = 1
    placement = crop_around_mask(image, mask, 128)
    assert mask[placement.rows, placement.columns].sum() == mask.sum()
    assert placement.crop.shape[-2] % 32 == placement.crop.shape[-1] % 32 == 0
    assert torch.allclose(stitch_sampler_edit(placement, placement.crop), image, atol=1e-4)


def test_vae_tint_is_removed(round_trip_result, grainy_image):
    assert box_blur(round_trip_result - grainy_image, 8).abs().max() < 2.5 / 255


def test_grain_is_restored_after_vae_blur(round_trip_result, grainy_image):
    assert compute_detail_correlation(round_trip_result, grainy_image) > 0.98


def test_recolouring_is_preserved(recoloured_result, grainy_image):
    mean_change = (recoloured_result - grainy_image)[MASK_INTERIOR].mean((1, 2), keepdim=True)
    assert torch.allclose(mean_change, BLUE_SHIFT, atol=0.01)


def test_recolouring_preserves_detail_amplitude(recoloured_result, grainy_image):
    expected = float(extract_detail(grainy_image).std())
    assert float(extract_detail(recoloured_result).std()) == pytest.approx(expected, rel=0.05)


def test_pixels_outside_dilated_mask_are_bit_identical(recoloured_result, grainy_image):
    outside_mask = torch.ones(SIZE, dtype=torch.bool)
    outside_mask[200:600, 350:850] = False
    assert torch.equal(recoloured_result[:, outside_mask], grainy_image[:, outside_mask])


@pytest.mark.parametrize("period", [3, 12])
def test_new_texture_is_preserved(placement, grainy_image, period):
    phase = torch.arange(placement.crop.shape[-1]) * 2 * torch.pi / period
    stripes = 0.12 * torch.sin(phase) * placement.mask
    change = (stitch_sampler_edit(placement, placement.crop + stripes) - grainy_image).mean(0)
    expected = torch.zeros(SIZE)
    window = expected[placement.rows, placement.columns]
    window += resize(stripes, *window.shape, mode="bicubic")
    gain = (change * expected)[MASK_INTERIOR].sum() / expected[MASK_INTERIOR].square().sum()
    assert gain > 0.8


def test_change_falls_monotonically_to_zero_with_strength(placement, grainy_image):
    edited = placement.crop + 0.2 * placement.mask
    changes = [
        float((stitch_sampler_edit(placement, edited, strength) - grainy_image).abs().mean())
        for strength in (0, 0.02, 0.1, 1)
    ]
    assert changes[0] == 0 and changes[1] < 0.05 * changes[3] and changes == sorted(changes)


def test_protected_pixels_and_people_are_excluded_from_stitch(analyze_image, photos):
    image, protect = photos["astronaut"], torch.zeros(512, 512)
    protect[:50, 400:] = 0.97
    analysis = analyze_image(image, mask=torch.ones(512, 512), protect=protect, spare_people=True)
    region = analysis.located_region
    region = replace(region, options=replace(region.options, whole_frame=False))
    placement = crop_region(image, region, 128)
    is_changed = (stitch_sampler_edit(placement, 1 - placement.crop) != image).any(0)
    assert not is_changed[:50, 400:].any() and not is_changed[30:500, 60:340].any()
    assert is_changed[100:, 470:].all()


def test_restored_detail_scales_with_darkening(placement, grainy_image):
    darkened = placement.crop * (1 - 0.6 * placement.mask)
    result = stitch_sampler_edit(placement, simulate_vae(darkened))
    amplitude_ratio = float(extract_detail(result).std() / extract_detail(grainy_image).std())
    assert amplitude_ratio == pytest.approx(0.4, abs=0.08)


def test_removed_object_leaves_no_residual_edges():
    image = torch.full((3, *SIZE), 0.5)
    image[:, 380:420, 560:640] = 0.1
    placement = crop_around_mask(image, MASK, 256)
    result = stitch_sampler_edit(placement, torch.full_like(placement.crop, 0.5))
    assert (result - 0.5).abs().max() < 2 / 255


def test_radius_controls_extent_of_blended_area(wide_placement, grainy_image):
    edited = wide_placement.crop + 0.1 * (dilate_with_falloff(wide_placement.mask, 80) > 0)
    narrow_change, wide_change = (
        stitch_sampler_edit(wide_placement, edited, radius=radius) - grainy_image
        for radius in (3, 10)
    )
    probe = (..., 400, slice(150, 155))  # halfway through the falloff at a radius of 10
    assert not narrow_change[probe].any() and wide_change[probe].min() > 0.04


def test_maximum_radius_fades_to_zero_at_crop_edge(wide_placement, grainy_image):
    result = stitch_sampler_edit(wide_placement, wide_placement.crop + 0.1, radius=32)
    change, top = result - grainy_image, wide_placement.rows.start
    assert change[:, top].abs().max() < 1 / 255 < change[:, top + 20].mean()


def test_integer_image_gives_same_result_as_float_image(grainy_image):
    integer_image = IntegerImage(to_channels_last(grainy_image).mul(255).round().byte().numpy())
    integer_placement = crop_around_mask(integer_image, MASK, 256)
    float_placement = crop_around_mask(integer_image[:], MASK, 256)
    assert torch.allclose(integer_placement.crop, float_placement.crop, atol=1e-5)
    edited = 1 - float_placement.crop
    result = stitch_sampler_edit(integer_placement, edited)
    assert torch.allclose(result[:], stitch_sampler_edit(float_placement, edited), atol=1e-3)
    assert result[:, :100].equal(integer_image[:, :100])


def test_whole_frame_preserves_tone_change_outside_mask(grainy_image):
    placement = create_whole_frame_placement(grainy_image, (160, 240), torch.eye(160, 240), None)
    change = stitch_sampler_edit(placement, placement.crop + 0.1) - grainy_image
    assert float(change.mean()) == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(("zoom", "shift"), [(1.03, 0), (0.97, 0), (1, 0.02), (1.05, -0.01)])
def test_external_zoom_shift_tint_and_resize_are_corrected(
    placement, grainy_image, recoloured_crop, aligned_external_result, zoom, shift
):
    upscaled = resize(recoloured_crop, 448, 576, mode="bicubic")
    misaligned = resize(apply_zoom(upscaled, zoom, shift), 400, 530)
    result = stitch_external_edit(placement, misaligned)
    corrected_psnr, aligned_psnr, uncorrected_psnr = (
        compute_psnr(image[MASK_INTERIOR], grainy_image[MASK_INTERIOR] + BLUE_SHIFT)
        for image in (result, aligned_external_result, stitch_sampler_edit(placement, misaligned))
    )
    assert corrected_psnr > aligned_psnr - 3
    assert corrected_psnr > uncorrected_psnr + 3
    assert compute_detail_correlation(result, grainy_image) > 0.95


def test_moved_subject_does_not_affect_alignment(placement):
    edited = placement.crop.lerp(placement.crop.roll(5, -1), placement.mask)
    difference = stitch_external_edit(placement, edited) - stitch_sampler_edit(placement, edited)
    assert difference[MASK_INTERIOR].abs().max() < 1 / 255


def test_border_lost_to_zoom_is_extrapolated_with_edit_exposure(
    whole_frame_placement, grainy_image
):
    edited = apply_zoom(0.5 * whole_frame_placement.crop, 1.04)
    result = stitch_external_edit(whole_frame_placement, edited)
    assert box_blur(result - 0.5 * grainy_image, 4).abs().max() < 0.04


def test_opaque_edit_with_small_zoom_keeps_its_framing_and_gets_warped_grain(
    whole_frame_placement, grainy_image
):
    edited = apply_zoom(whole_frame_placement.crop, 1.012)
    result = stitch_external_edit(whole_frame_placement, edited)
    assert compute_detail_correlation(result, apply_zoom(grainy_image, 1.012)) > 0.9


def test_partial_strength_edit_with_small_zoom_is_aligned_to_photo(
    whole_frame_placement, grainy_image
):
    edited = apply_zoom(whole_frame_placement.crop, 1.012)
    result = stitch_external_edit(whole_frame_placement, edited, strength=0.9)
    zoomed_image = apply_zoom(grainy_image, 1.012)
    assert compute_psnr(result, grainy_image) > compute_psnr(result, zoomed_image) + 6


def test_external_edit_is_weighted_by_mask_and_strength(placement, grainy_image):
    edited = placement.crop + 0.2 * placement.mask
    edited[..., :25] = 1  # a local change outside the mask, which must not be fitted as a tint
    full_change, half_change = (
        stitch_external_edit(placement, edited, strength) - grainy_image for strength in (1, 0.5)
    )
    assert float(full_change[MASK_INTERIOR].median()) == pytest.approx(0.2, abs=0.005)
    assert torch.allclose(half_change, full_change / 2, atol=1e-5)
    assert not full_change[..., :400].any()


def test_grain_is_restored_where_editor_only_denoised(photos):
    clean_image = 0.1 + 0.8 * resize(photos["rocket"], *SIZE, mode="bicubic")
    placement = create_whole_frame_placement(clean_image + GRAIN, (200, 300), None, None)
    result = stitch_external_edit(placement, resize(clean_image, 200, 300, mode="bicubic"))
    sky = (..., slice(50, 200), slice(420, 540))
    assert ((result - clean_image) * GRAIN)[sky].mean() > 0.8 * GRAIN[sky].square().mean()


def test_fully_repainted_crop_receives_no_source_detail(placement, grainy_image):
    edited, expected = placement.crop.flip(-2, -1), grainy_image.clone()
    window = expected[:, placement.rows, placement.columns]
    window[:] = resize(edited, *window.shape[-2:], mode="bicubic")
    leaked_detail = extract_detail(stitch_external_edit(placement, edited) - expected)
    source_detail = extract_detail(grainy_image)
    assert (leaked_detail * source_detail).sum() < 0.1 * source_detail.square().sum()
