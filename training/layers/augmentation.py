"""Low-light and close-up augmentation, since nearly all annotated skies are daytime wide shots."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.layout import to_channels_last
from ...imaging.resampling import resize
from ...networks.models import Models
from ...perception.backbones import Features, extract_dino_features
from .annotated_dataset import LayerExample

_CROP_FRACTION = 0.55  # of the height, from the top, so that the sky fills more of the frame
_SEED_PIXEL_COUNT, _SEED_SCALE = 16, 1000  # the seed is the scaled sum of the first pixels
_CAST_STD = 0.6  # of the colour cast's log gain
_CAST_CHANNEL_SCALES = 0.6, 0.2, 0.6  # the cast varies mostly in red and blue
_HORIZON_CAST = 0.2, 0, -0.3  # a warm log gain at the bottom of the crop, as at dusk
_MAX_EXTRA_GAMMA = 2.5  # controls the strongest darkening


def extract_augmented_features(models: Models, images: Sequence[Tensor]) -> Features:
    """Return the DINO features of the augmented `images`, each [3, H, W] in 0..1."""
    return extract_dino_features(models, list(map(augment_image, images)))


def augment_image(image: Tensor) -> Tensor:
    """Crop `image` [3, H, W] to its top, then randomly desaturate, darken and tint it, in 0..1.

    The generator is seeded from the pixels, so that the features of the result can be cached.
    """
    seed_pixels = to_channels_last(image)[0, :_SEED_PIXEL_COUNT].contiguous()
    generator = torch.Generator().manual_seed(int(seed_pixels.sum() * _SEED_SCALE))
    crop = image[:, : round(_CROP_FRACTION * image.shape[-2])]
    noise = torch.randn(2, 3, generator=generator)
    top_cast, bottom_cast = _CAST_STD * noise * torch.tensor(_CAST_CHANNEL_SCALES)
    bottom_cast += torch.tensor(_HORIZON_CAST)
    ramp = torch.linspace(0, 1, crop.shape[-2])[:, None]
    gain = top_cast.view(3, 1, 1).lerp(bottom_cast.view(3, 1, 1), ramp).exp()
    darkening, desaturation = torch.rand(2, generator=generator)
    desaturated = crop.lerp(compute_luminance(crop), desaturation)
    return (desaturated ** (1 + _MAX_EXTRA_GAMMA * darkening) * gain).clamp(0, 1)


def augment_example(example: LayerExample) -> LayerExample:
    """Apply the crop of `augment_image` to the target and the weight of `example`."""
    size = example.target.shape[-1]
    target, weight = (
        resize(maps[:, : round(_CROP_FRACTION * size)].float(), size, size).half()
        for maps in (example.target, example.weight)
    )
    return LayerExample(example.photo, target, weight)
