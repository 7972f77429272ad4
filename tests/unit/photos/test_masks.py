"""Reading of masks in the encodings that paint programs and segmentation tools produce."""

import numpy as np
import pytest
import torch
from PIL import Image

from emokgedit.imaging.masks import validate_mask
from emokgedit.photos.masks import open_mask


@pytest.mark.parametrize(
    ("mode", "background", "foreground"),
    [
        ("L", 0, 255),
        ("1", 0, 1),
        ("RGBA", (0, 0, 0, 0), "red"),
        ("RGBA", (255, 255, 255, 0), "black"),
        ("RGBA", "black", "white"),
    ],
)
def test_painted_pixels_are_selected(tmp_path, mode, background, foreground):
    image = Image.new(mode, (8, 4), background)
    image.paste(foreground, (0, 0, 4, 4))
    image.save(tmp_path / "mask.png")
    for source in (tmp_path / "mask.png", image):
        mask = validate_mask(open_mask(source).values, torch.zeros(3, 4, 8))
        assert mask.mean(0).tolist() == [1] * 4 + [0] * 4


def test_single_colour_on_black_is_normalised_to_one():
    image = Image.new("RGB", (60, 40))
    image.paste("red", (10, 10, 30, 30))
    assert open_mask(image).values.sum() == pytest.approx(400)


@pytest.mark.parametrize(("dtype", "peak"), [(np.uint8, 1), (np.uint16, 1), (np.uint16, 255)])
def test_small_integer_labels_are_normalised_to_one(tmp_path, dtype, peak):
    Image.fromarray(peak * np.eye(8, dtype=dtype)).save(tmp_path / "mask.png")
    assert torch.allclose(open_mask(tmp_path / "mask.png").values, torch.eye(8))
