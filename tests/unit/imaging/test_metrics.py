"""Peak signal-to-noise ratio and structural similarity."""

import pytest
from skimage.metrics import structural_similarity
from support.photo_files import create_noise_image

from emokgedit.imaging.colour import compute_luminance
from emokgedit.imaging.metrics import compute_psnr, compute_ssim

IMAGE = create_noise_image(4, 12)[:]


@pytest.mark.parametrize(("offset", "expected"), [(0, 100), (0.1, 20)])
def test_psnr_of_constant_offset(offset, expected):
    assert compute_psnr(IMAGE, IMAGE + offset) == pytest.approx(expected, abs=1e-3)


def test_ssim_accepts_image_smaller_than_window():
    assert compute_ssim(IMAGE, IMAGE) == pytest.approx(1)


def test_ssim_matches_scikit_image(photos):
    first, second = photos["chelsea"], photos["chelsea"].roll(1, -2) ** 1.3
    luminances = (compute_luminance(image)[0].double().numpy() for image in (first, second))
    expected = structural_similarity(*luminances, data_range=1)
    assert compute_ssim(first, second) == pytest.approx(expected, abs=1e-5)
