"""The layout and the determinism of the low-light augmentation."""

import pytest
import torch

from emokgedit.training.layers.augmentation import augment_image


@pytest.fixture
def image():
    return torch.rand(3, 40, 60, generator=torch.Generator().manual_seed(0))


def test_augmented_image_is_channels_first_crop_in_unit_interval(image):
    augmented = augment_image(image)
    assert augmented.shape == (3, 22, 60)
    assert augmented.min() >= 0 and augmented.max() <= 1


def test_augmentation_is_deterministic_for_equal_pixels(image):
    assert torch.equal(augment_image(image), augment_image(image.clone()))
