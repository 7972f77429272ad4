"""Estimating, per pixel, how much of the photo's fine detail to restore to an edit."""

import torch
from torch import Tensor

from ..imaging.colour import compute_luminance
from ..imaging.filters import box_blur, smoothstep
from .tint import MIN_OUTSIDE_FRACTION

_FINE_BAND_RADIUS, _MIDDLE_BAND_RADIUS = 1, 2  # pixels; the box blurs that separate the bands
_FLAT_VARIANCE = 0.002**2  # a patch with less variance has no structure to preserve or lose
_LUMINANCE_OFFSET = 0.05  # stabilises the luminance ratio near black
_MIN_PRIOR_GAIN = 0.05  # keeps the regularised variances positive
_MAX_GAIN = 1.0  # a higher gain would cause ringing at the edges that a VAE reconstructs
_PRESERVED_SIMILARITY_RANGE = (0.9, 0.99)  # over this range the crop's fine band fades in

# Calibration on the pixels outside the mask, which show the loss that the VAE alone causes.
_MIN_OUTSIDE_SIMILARITY = 0.5  # of the middle band; with less, the outside was repainted too
_VAE_GAIN_RANGE = (0.4, 1)  # the plausible range of a VAE's middle-band gain
_VAE_SIMILARITY_RANGE = (0.1, 1)  # the plausible range of a VAE's fine-band similarity
_VAE_SIMILARITY_QUANTILE = 0.25  # below the median, because flat patches are always similar

# Detection of the areas that an editor only denoised.
_GRAIN_RADIUS = 3  # pixels; the box blur that separates grain from colour
_GRAIN_SAMPLE_STRIDE = 4  # pixels between the samples of the grain estimate
_GRAIN_QUANTILE = 0.1  # the variance of the flattest patches is the grain
_GRAIN_VARIANCE_RANGE = (_FLAT_VARIANCE / 4, 0.006**2)  # at the crop's resolution
_RETEXTURED_RATIO_RANGE = (2, 8)  # the variance of a new texture, in multiples of the grain's
_RECOLOURED_CHANGE_RANGE = (0.025, 0.06)  # the low-frequency change of a new colour


def restore_detail(crop: Tensor, edited: Tensor, outside_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Restore the finest band of `crop` [3, H, W] to `edited` where the edit preserved structure.

    Return that image, and a weight [1, H, W] in 0..1 for detail above the crop's resolution.
    """
    blurred_crop, blurred_edit = (box_blur(image, _FINE_BAND_RADIUS) for image in (crop, edited))
    fine_crop, fine_edit = crop - blurred_crop, edited - blurred_edit
    luminance_ratio = (compute_luminance(blurred_edit) + _LUMINANCE_OFFSET) / (
        compute_luminance(blurred_crop) + _LUMINANCE_OFFSET
    )
    middle_crop, middle_edit = (
        image - box_blur(image, _MIDDLE_BAND_RADIUS) for image in (blurred_crop, blurred_edit)
    )
    # A VAE attenuates the fine band, so fit the gain on the middle band instead.
    gain, middle_similarity = _fit_local_gain(middle_crop, middle_edit, luminance_ratio)
    _, similarity = _fit_local_gain(fine_crop, fine_edit, luminance_ratio)
    # If the editor preserved the outside, any loss there is the VAE's, so normalise by it.
    if (
        outside_mask.float().mean() >= MIN_OUTSIDE_FRACTION
        and middle_similarity[0, outside_mask].median() > _MIN_OUTSIDE_SIMILARITY
    ):
        vae_gain = gain[0, outside_mask].median().clamp(*_VAE_GAIN_RANGE)
        vae_similarity = similarity[0, outside_mask].quantile(_VAE_SIMILARITY_QUANTILE)
        gain = (gain / vae_gain).clamp(max=_MAX_GAIN)
        similarity = (similarity / vae_similarity.clamp(*_VAE_SIMILARITY_RANGE)).clamp(max=1)
    detail_weight = (gain * similarity).maximum(_detect_denoised_areas(crop, edited))
    fine_weight = smoothstep(*_PRESERVED_SIMILARITY_RANGE, similarity)
    return edited + fine_weight * (gain * fine_crop - fine_edit), detail_weight


def _detect_denoised_areas(crop: Tensor, edited: Tensor) -> Tensor:
    """Return a weight [1, H, W] that is 1 where `edited` differs from `crop` only by grain.

    Editors denoise unedited areas, and grain is the only detail of a flat patch.
    """
    change = edited - crop
    colour_change = box_blur(change, _GRAIN_RADIUS)
    change_variance, crop_variance = (
        box_blur(high_pass.square().mean(0, keepdim=True), _GRAIN_RADIUS)
        for high_pass in (change - colour_change, crop - box_blur(crop, _GRAIN_RADIUS))
    )
    samples = crop_variance[:, ::_GRAIN_SAMPLE_STRIDE, ::_GRAIN_SAMPLE_STRIDE]
    grain_variance = samples.quantile(_GRAIN_QUANTILE).clamp(*_GRAIN_VARIANCE_RANGE)
    recoloured = smoothstep(*_RECOLOURED_CHANGE_RANGE, colour_change.abs().amax(0, keepdim=True))
    retextured = smoothstep(*_RETEXTURED_RATIO_RANGE, change_variance / grain_variance)
    return (1 - recoloured) * (1 - retextured)


def _fit_local_gain(before: Tensor, after: Tensor, prior_gain: Tensor) -> tuple[Tensor, Tensor]:
    """Return the local regression gain from `before` to `after` and its R squared, each [1, H, W].

    The gain of a flat patch is `prior_gain`.
    """
    products = torch.stack([before * after, before * before, after * after]).mean(1)
    moments = box_blur(box_blur(products, _MIDDLE_BAND_RADIUS), _FINE_BAND_RADIUS)
    covariance, before_variance, after_variance = moments.split(1)
    prior_gain = prior_gain.clamp(_MIN_PRIOR_GAIN, 1)
    covariance = covariance + _FLAT_VARIANCE * prior_gain
    before_variance = before_variance + _FLAT_VARIANCE
    after_variance = after_variance + _FLAT_VARIANCE * prior_gain**2
    gain = (covariance / before_variance).clamp(min=0)
    return gain.clamp(max=_MAX_GAIN), (gain * covariance / after_variance).clamp(0, 1)
