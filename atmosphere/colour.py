"""The colour grade: the part of a look that depends only on a pixel's colour."""

import math

import torch
from torch import Tensor

from ..imaging.colour import linear_to_oklab, linear_to_srgb, oklab_to_linear, srgb_to_linear
from ..imaging.filters import smoothstep
from .look import Look

# Lightness, chroma and hue are Oklab's throughout, and hues are in degrees.
_WARMTH_A, _WARMTH_B = 0.3, 0.95  # the (a, b) direction from blue to amber
_TINT_B = -0.2  # with a = 1, the direction from green to magenta

_TONAL_RANGE_GAIN = 0.8  # scales `shadows` and `highlights`; below 1 keeps the curve monotonic
_LIGHTNESS_OFFSET = 0.05  # bounds the ratio of two lightnesses near black

_HUE_CENTRES = {"reds": 28, "yellows": 90, "greens": 135, "blues": 245}  # by field of `Look`
_HUE_WIDTH = 32  # standard deviation of a hue band
_MAX_HUE_SHIFT = 30  # at `green_hue` or `blue_hue` of 1
_VIBRANCE_CHROMA = 0.1  # chroma at which `vibrance` has decayed to 1/e

_WHITE_BALANCE_CHROMA = 0.07  # added to white at `warmth` or `tint` of 1
_SPLIT_TONE_CHROMA = 0.05  # added at a shadow or highlight cast of 1
_SPLIT_TONE_LIGHTNESS = 0.25, 0.8  # the transition from the shadow cast to the highlight cast
_BLACK_LIGHTNESS = 0, 0.35  # split toning fades in over this range, so that black stays neutral

_SKIN_HUE = 52  # nearly the same for all skin tones
_MIN_SKIN_CHROMA = 0.035  # the skin weight falls to 0 between this chroma and grey
_MAX_SKIN_CHROMA = 0.2, 0.11  # the skin weight also falls to 0 between these high chromas
_DARK_SKIN_LIGHTNESS = 0.5, 0.28  # lightness range over which `dark_skin` lowers `_MIN_SKIN_CHROMA`
_DARK_SKIN_CHROMA_REDUCTION = 0.75  # maximum relative reduction of `_MIN_SKIN_CHROMA`
_SKIN_SATURATION_FRACTION = 0.25  # of a positive `saturation` that protected skin receives

_GAMUT_KNEE_RANGE = 0.5, 0.9999  # bounds of the gamut usage at which compression starts


def compute_cast_direction(warmth: float, tint: float) -> Tensor:
    """Return the colour cast of `warmth` and `tint` as a vector [2, 1, 1] in Oklab's (a, b)."""
    cast = [_WARMTH_A * warmth + tint, _WARMTH_B * warmth + _TINT_B * tint]
    return torch.tensor(cast).view(2, 1, 1)


def apply_grade(srgb: Tensor, look: Look) -> Tensor:
    """Apply the colour grade of `look` to `srgb` [..., 3, H, W] in 0..1."""
    linear = srgb_to_linear(srgb)
    source_lab = linear_to_oklab(linear)
    exposed_lab = linear_to_oklab(_apply_exposure(linear, look.exposure))
    exposed_lightness, exposed_chroma = exposed_lab.split([1, 2], -3)
    lightness = _apply_tone_curve(exposed_lightness.clamp(0, 1), look)
    lightness_ratio = (lightness + _LIGHTNESS_OFFSET) / (exposed_lightness + _LIGHTNESS_OFFSET)
    chroma = exposed_chroma * lightness_ratio.sqrt()
    graded_chroma = _adjust_hue_and_saturation(chroma, look) + _compute_cast(lightness, look)
    # Protected skin is desaturated with the rest of the image, but receives no colour cast.
    skin_chroma = chroma * (1 + min(look.saturation, _SKIN_SATURATION_FRACTION * look.saturation))
    skin_weight = look.keep_skin * _compute_skin_weight(source_lab, look.dark_skin)
    graded = _compress_to_gamut(lightness, graded_chroma.lerp(skin_chroma, skin_weight), source_lab)
    return look.fade + graded * (1 - look.dim - look.fade)


def _apply_exposure(linear: Tensor, stops: float) -> Tensor:
    """Scale linear RGB by 2 ** `stops`, with a highlight roll-off instead of clipping."""
    gain = 2**stops
    return linear * gain / (1 + max(gain - 1, 0) * linear.amax(-3, keepdim=True))


def _apply_tone_curve(lightness: Tensor, look: Look) -> Tensor:
    """Apply the midtones, contrast, shadows and highlights curves of `look` to `lightness`.

    Each curve is monotonically increasing, and maps 0 to 0 and 1 to 1.
    """
    exponent, gamma = 2**look.contrast, 2**-look.midtones
    # The pivot follows a negative exposure. Lightness is the cube root of linear light.
    lightness, pivot = lightness**gamma, (look.pivot * 2 ** (min(look.exposure, 0) / 3)) ** gamma
    lower_curve = pivot * (lightness / pivot) ** exponent
    upper_curve = 1 - (1 - pivot) * ((1 - lightness).clamp(min=0) / (1 - pivot)) ** exponent
    curve = torch.where(lightness < pivot, lower_curve, upper_curve)
    curve = curve + _TONAL_RANGE_GAIN * look.shadows * curve * (1 - curve) ** 3
    return (curve + _TONAL_RANGE_GAIN * look.highlights * curve**3 * (1 - curve)).clamp(0, 1)


def _adjust_hue_and_saturation(chroma: Tensor, look: Look) -> Tensor:
    """Apply saturation, vibrance and the per-hue adjustments to `chroma` [..., 2, H, W]."""
    magnitude, hue = chroma.norm(dim=-3, keepdim=True), _compute_hue(chroma)
    weights = {name: _compute_hue_weight(hue, centre) for name, centre in _HUE_CENTRES.items()}
    scale = (1 + look.saturation) * (1 + look.vibrance * torch.exp(-magnitude / _VIBRANCE_CHROMA))
    for name, weight in weights.items():
        scale = scale * (1 + getattr(look, name) * weight)
    hue_shift = look.green_hue * weights["greens"] + look.blue_hue * weights["blues"]
    hue = hue + math.radians(_MAX_HUE_SHIFT) * hue_shift
    return magnitude * scale * torch.cat([hue.cos(), hue.sin()], -3)


def _compute_cast(lightness: Tensor, look: Look) -> Tensor:
    """Return the chroma [..., 2, H, W] that white balance and split toning add at `lightness`."""
    shadow_cast = compute_cast_direction(look.shadow_warmth, look.shadow_tint)
    highlight_cast = compute_cast_direction(look.highlight_warmth, look.highlight_tint)
    highlight_weight = smoothstep(*_SPLIT_TONE_LIGHTNESS, lightness)
    split_cast = shadow_cast + highlight_weight * (highlight_cast - shadow_cast)
    split_toning = _SPLIT_TONE_CHROMA * split_cast * smoothstep(*_BLACK_LIGHTNESS, lightness)
    white_balance = _WHITE_BALANCE_CHROMA * compute_cast_direction(look.warmth, look.tint)
    return white_balance * lightness + split_toning


def _compute_skin_weight(lab: Tensor, dark_skin: float) -> Tensor:
    """Return a weight in 0..1 that is high where `lab` has the hue and chroma of skin.

    `dark_skin` lowers the minimum chroma for dark pixels.
    """
    lightness, chroma = lab.split([1, 2], -3)
    magnitude, hue = chroma.norm(dim=-3, keepdim=True), _compute_hue(chroma)
    darkness = smoothstep(*_DARK_SKIN_LIGHTNESS, lightness)
    min_chroma = _MIN_SKIN_CHROMA * (1 - _DARK_SKIN_CHROMA_REDUCTION * dark_skin * darkness)
    return (
        _compute_hue_weight(hue, _SKIN_HUE)
        * smoothstep(0, 1, magnitude / min_chroma)
        * smoothstep(*_MAX_SKIN_CHROMA, magnitude)
    )


def _compute_hue(chroma: Tensor) -> Tensor:
    a, b = chroma.split(1, -3)
    return torch.atan2(b, a)


def _compute_hue_weight(hue: Tensor, centre_degrees: float) -> Tensor:
    """Return a von Mises weight for `hue` in radians, which is 1 at `centre_degrees`."""
    cosine = torch.cos(hue - math.radians(centre_degrees))
    return torch.exp((cosine - 1) / math.radians(_HUE_WIDTH) ** 2)


def _compress_to_gamut(lightness: Tensor, chroma: Tensor, source_lab: Tensor) -> Tensor:
    """Convert Oklab `lightness` and `chroma` to sRGB, with soft compression at the gamut limit.

    Only saturation added relative to `source_lab` is compressed, which preserves detail.
    """
    grey, source_grey = lightness**3, source_lab[..., :1, :, :] ** 3
    offset = oklab_to_linear(torch.cat([lightness, chroma], -3)) - grey
    source_usage = _compute_gamut_usage(oklab_to_linear(source_lab) - source_grey, source_grey)
    knee = source_usage.clamp(*_GAMUT_KNEE_RANGE)
    usage = _compute_gamut_usage(offset, grey).maximum(knee)
    compressed_usage = knee + (1 - knee) * torch.tanh((usage - knee) / (1 - knee))
    return linear_to_srgb(grey + offset * compressed_usage / usage).clamp(0, 1)


def _compute_gamut_usage(offset: Tensor, grey: Tensor) -> Tensor:
    """Return the size of `offset` from `grey`, scaled to be 1 where a channel reaches 0 or 1."""
    headroom = torch.where(offset > 0, 1 - grey, grey)
    return (offset.abs() / headroom.clamp(min=1e-6)).amax(-3, keepdim=True)
