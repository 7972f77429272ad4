"""The spatial effects of a look, which depend on coordinates and a subject mask, not on layers."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..imaging.colour import compute_luminance, linear_to_srgb, mix_channels, oklab_to_linear
from ..imaging.filters import box_blur, smoothstep, triple_box_blur
from ..imaging.resampling import make_coordinate_grid, resize
from .colour import compute_cast_direction
from .look import Look

FIELD_SIDE = 256  # pixels; the fields are smooth, so they are computed at this size and upsampled

_GAMMA = 2.2  # the fields act on encoded values, where one stop is a factor of 2 ** (1 / gamma)
_WEIGHT_EPSILON = 1e-3  # keeps a normalised blur defined where its weight is 0
_CAST_CHROMA = 0.12  # Oklab chroma per lightness of haze or light with a cast of 1

# Each blur radius is the longer side divided by this number.
_FOCUS_BLUR_DIVISOR = 18  # very soft, because a sharp exposure edge would outline the subject
_CLARITY_BLUR_DIVISOR, _BLOOM_BLUR_DIVISOR, _SOFTNESS_BLUR_DIVISOR = 40, 36, 120

# The focus weight is 1 on the subject. Coordinates are fractions of the width and height.
_DEFAULT_FOCUS_Y = 0.52  # without a mask, the subject is assumed just below the centre
_DEFAULT_FOCUS_RADII = 0.1, 0.55  # radii over which the default focus weight falls to 0
_MIN_FOCUS_PEAK = 0.5  # limits the normalisation, so that a tiny mask stays weak
_BACKGROUND_FOCUS = 0.4, 0.02  # focus weight over which the background blurs fade in
# The fraction of each effect that is removed on the subject.
_SUBJECT_VIGNETTE_REDUCTION, _SUBJECT_HAZE_REDUCTION, _SUBJECT_LEAK_REDUCTION = 0.5, 0.55, 0.7

# The filter's start below the horizon, and its end y.
_SKY_FILTER_OVERLAP, _SKY_FILTER_TOP = 0.2, -0.05
_VIGNETTE_RADII = 0.22, 0.78  # distance from the centre over which the vignette fades in
_VIGNETTE_STOPS = 3.2  # at the outer radius, for `vignette` of 1
_EDGE_DEVIATION = 0.1  # of luminance; stronger edges get no clarity, and therefore no halo
_ZOOM_RANGE, _ZOOM_SAMPLE_COUNT = (0.93, 1.07), 12  # the scales that a zoom blur averages
_BLOOM_LUMINANCE = 0.5, 1.0  # luminance range over which the bloom weight rises to 1
_BLOOM_OPACITY = 0.55  # at `bloom` of 1

_LEAK_COLOURS = {  # sRGB by (x, y) of the centre, just outside each corner
    (-0.05, 0.05): (1.0, 0.45, 0.7),
    (1.05, 0.0): (1.0, 0.85, 0.2),
    (1.05, 1.0): (1.0, 0.55, 0.4),
    (-0.05, 1.05): (0.35, 0.85, 0.95),
}
_LEAK_SQUARED_RADIUS = 0.09  # squared distance at which a leak has decayed to 1/e
_LEAK_OPACITY = 0.7  # at `leaks` of 1

_HAZE_BOTTOM_Y, _HAZE_BOTTOM_REDUCTION = 1.05, 0.7  # haze thins toward the near ground
_HAZE_TOP_Y, _HAZE_TOP_REDUCTION = -0.3, 0.25  # haze also thins toward the zenith
_HAZE_BAND_AMPLITUDE = 0.14  # relative variation of the haze density
_HAZE_BAND_FREQUENCY = 13  # of the horizontal bands, in radians per image height
_HAZE_WARP_AMPLITUDE, _HAZE_WARP_FREQUENCY, _HAZE_WARP_PHASE = 2, 5, 1  # bends the bands along x
_HAZE_ENVELOPE_X, _HAZE_ENVELOPE_Y = 3, 4  # frequencies of a diagonal wave that modulates the bands

_LIGHT_OPACITY = 0.7  # at the source, for `light` of 1
# Falloff over distance, in fractions of the longer side.
_LIGHT_RADIUS, _LIGHT_FALLOFF_EXPONENT = 0.5, 1.3
_LIGHT_CAST_GAIN = 1.6  # a light is more saturated than haze with the same cast
# Reduce the lightness of a saturated light.
_WARMTH_DARKENING_DIVISOR, _TINT_DARKENING_DIVISOR = 6, 3
_RAY_FREQUENCIES = 7, 13, 23, 37  # per turn; coprime, so that the shafts are irregular
_RAY_AMPLITUDE = 0.35  # of each frequency
_RAY_RADII = 0.03, 0.3  # distance from the source over which the shafts separate


class SpatialFields(NamedTuple):
    """Low-resolution fields that map a pixel to (pixel * `gain` + `offset`) * `exposure`."""

    gain: Tensor  # [1, H, W]
    offset: Tensor  # [3, H, W]
    exposure: Tensor  # [1, H, W]


class _BlendLayer(NamedTuple):
    """A colour that is alpha-blended over the image."""

    opacity: Tensor  # [1, H, W] in 0..1
    colour: Tensor  # [3, H, W] or [3, 1, 1]


def compute_spatial_fields(thumbnail: Tensor, look: Look, subject: Tensor | None) -> SpatialFields:
    """Return the fields of `look` for `thumbnail` [3, H, W], with a `subject` mask of any size."""
    height, width = thumbnail.shape[-2:]
    longer_side = max(height, width)
    y, x = make_coordinate_grid(height, width)
    if subject is None:
        focus = 1 - smoothstep(*_DEFAULT_FOCUS_RADII, torch.hypot(x - 0.5, y - _DEFAULT_FOCUS_Y))
    else:
        radius = _compute_blur_radius(thumbnail, _FOCUS_BLUR_DIVISOR)
        focus = triple_box_blur(resize(subject, height, width), radius)[None]
        focus = focus / focus.max().clamp(min=_MIN_FOCUS_PEAK)

    gain, offset = _compute_clarity(thumbnail, look.clarity)
    has_subject = subject is not None and subject.any()
    light_dy = (y - look.light_y) * height / longer_side
    light_dx = (x - look.light_x) * width / longer_side
    for opacity, colour in (
        *(_iterate_background_blurs(thumbnail, look, focus) if has_subject else ()),
        _compute_haze(look, y, x, focus),
        _compute_bloom(thumbnail, look.bloom),
        _compute_light_leaks(look.leaks, y, x, focus),
        _compute_directional_light(look, light_dy, light_dx),
    ):
        gain, offset = gain * (1 - opacity), offset.lerp(colour.expand_as(offset), opacity)
    return SpatialFields(gain, offset, _compute_exposure(look, y, x, focus))


def _compute_blur_radius(image: Tensor, divisor: int) -> int:
    return max(1, max(image.shape[-2:]) // divisor)


def _compute_exposure(look: Look, y: Tensor, x: Tensor, focus: Tensor) -> Tensor:
    """Return the combined gain of the sky filter, the dodge and burn, and the vignette."""
    stops = look.sky * smoothstep(look.horizon + _SKY_FILTER_OVERLAP, _SKY_FILTER_TOP, y)
    stops = stops + look.subject * focus + look.surroundings * (1 - focus)
    corner_weight = smoothstep(*_VIGNETTE_RADII, torch.hypot(x - 0.5, y - 0.5))
    vignette_stops = _VIGNETTE_STOPS * look.vignette * corner_weight
    stops = stops - vignette_stops * (1 - _SUBJECT_VIGNETTE_REDUCTION * focus)
    return 2 ** (stops / _GAMMA)


def _compute_clarity(thumbnail: Tensor, amount: float) -> tuple[Tensor, Tensor]:
    """Return the gain and offset that scale the local contrast of `thumbnail` by `amount`.

    Local contrast is each pixel's difference from a self-guided filter.
    """
    radius = _compute_blur_radius(thumbnail, _CLARITY_BLUR_DIVISOR)
    luminance = compute_luminance(thumbnail)
    variance = (box_blur(luminance**2, radius) - box_blur(luminance, radius) ** 2).clamp(min=0)
    detail_gain = amount * torch.exp(-variance / _EDGE_DEVIATION**2)
    offset = -box_blur(detail_gain * box_blur(thumbnail, radius), radius)
    return 1 + box_blur(detail_gain, radius), offset


def _iterate_background_blurs(
    thumbnail: Tensor, look: Look, focus: Tensor
) -> Iterator[_BlendLayer]:
    """Yield the layers of `softness` and `streaks`, which blur the background at any depth."""
    background = smoothstep(*_BACKGROUND_FOCUS, focus)
    # The subject is excluded from each blur, or it would bleed into the background as a halo.
    premultiplied = torch.cat([thumbnail * background, background])

    def unpremultiply_colours(blurred: Tensor) -> Tensor:
        return (blurred[:3] + _WEIGHT_EPSILON * thumbnail) / (blurred[3:] + _WEIGHT_EPSILON)

    if look.softness:
        radius = _compute_blur_radius(thumbnail, _SOFTNESS_BLUR_DIVISOR)
        blurred = triple_box_blur(premultiplied, radius)
        yield _BlendLayer(look.softness * background, unpremultiply_colours(blurred))
    if look.streaks:
        blurred = _apply_zoom_blur(box_blur(premultiplied, 1), focus)
        yield _BlendLayer(look.streaks * background, unpremultiply_colours(blurred))


def _apply_zoom_blur(image: Tensor, focus: Tensor) -> Tensor:
    """Average copies of `image` [C, H, W] that are scaled about the centroid of `focus`."""
    grid = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, *image.shape[-2:]], False)
    centre = (grid * focus[..., None]).sum((1, 2)) / focus.sum().clamp(min=1e-6)
    scales = torch.linspace(*_ZOOM_RANGE, _ZOOM_SAMPLE_COUNT)[:, None, None, None]
    copies = functional.grid_sample(
        image.expand(len(scales), -1, -1, -1),
        centre + scales * (grid - centre),
        padding_mode="border",
        align_corners=False,
    )
    return copies.mean(0)


def _compute_haze(look: Look, y: Tensor, x: Tensor, focus: Tensor) -> _BlendLayer:
    """Return the haze layer of `look`, which is densest at the horizon and reduced by `focus`."""
    distance = 1 - _HAZE_BOTTOM_REDUCTION * smoothstep(look.horizon, _HAZE_BOTTOM_Y, y)
    distance = distance - _HAZE_TOP_REDUCTION * smoothstep(look.horizon, _HAZE_TOP_Y, y)
    warp = _HAZE_WARP_AMPLITUDE * torch.sin(_HAZE_WARP_FREQUENCY * x + _HAZE_WARP_PHASE)
    envelope = torch.cos(_HAZE_ENVELOPE_X * x - _HAZE_ENVELOPE_Y * y)
    bands = 1 + _HAZE_BAND_AMPLITUDE * torch.sin(_HAZE_BAND_FREQUENCY * y + warp) * envelope
    opacity = look.haze * distance * bands * (1 - _SUBJECT_HAZE_REDUCTION * focus)
    colour = _compute_cast_colour(look.haze_lightness, look.haze_warmth, look.haze_tint)
    return _BlendLayer(opacity, colour)


def _compute_bloom(thumbnail: Tensor, amount: float) -> _BlendLayer:
    """Return the blurred highlights of `thumbnail`."""
    highlights = smoothstep(*_BLOOM_LUMINANCE, compute_luminance(thumbnail))
    radius = _compute_blur_radius(thumbnail, _BLOOM_BLUR_DIVISOR)
    blurred = triple_box_blur(torch.cat([thumbnail * highlights, highlights]), radius)
    colour = (blurred[:3] + _WEIGHT_EPSILON) / (blurred[3:] + _WEIGHT_EPSILON)
    return _BlendLayer(_BLOOM_OPACITY * amount * blurred[3:], colour)


def _compute_light_leaks(amount: float, y: Tensor, x: Tensor, focus: Tensor) -> _BlendLayer:
    """Return a layer with a coloured Gaussian at each corner, scaled by `amount`."""
    squared_distances = [(x - leak_x) ** 2 + (y - leak_y) ** 2 for leak_x, leak_y in _LEAK_COLOURS]
    weights = torch.cat([torch.exp(-(value / _LEAK_SQUARED_RADIUS)) for value in squared_distances])
    colour = mix_channels(torch.tensor(list(_LEAK_COLOURS.values())).T, weights)
    opacity = _LEAK_OPACITY * amount * weights.amax(0, keepdim=True)
    return _BlendLayer(
        opacity * (1 - _SUBJECT_LEAK_REDUCTION * focus), colour / weights.sum(0, keepdim=True)
    )


def _compute_directional_light(look: Look, dy: Tensor, dx: Tensor) -> _BlendLayer:
    """Return the glow and shafts of `look.light`, given each pixel's offset from its source."""
    distance, angle = torch.hypot(dx, dy), torch.atan2(dx, dy)
    shafts = sum(
        _RAY_AMPLITUDE * torch.sin(frequency * angle + frequency**2)
        for frequency in _RAY_FREQUENCIES
    )
    modulation = 1 + look.rays * shafts * smoothstep(*_RAY_RADII, distance)
    falloff = torch.exp(-((distance / _LIGHT_RADIUS) ** _LIGHT_FALLOFF_EXPONENT))
    opacity = _LIGHT_OPACITY * look.light * falloff * modulation
    warmth, tint = look.light_warmth, look.light_tint
    darkening = abs(warmth) / _WARMTH_DARKENING_DIVISOR + abs(tint) / _TINT_DARKENING_DIVISOR
    colour = _compute_cast_colour(1 - darkening, _LIGHT_CAST_GAIN * warmth, _LIGHT_CAST_GAIN * tint)
    return _BlendLayer(opacity.clamp(0, 1), colour)


def _compute_cast_colour(lightness: float, warmth: float, tint: float) -> Tensor:
    """Return the sRGB colour [3, 1, 1] with an Oklab `lightness` and the given colour cast."""
    chroma = _CAST_CHROMA * lightness * compute_cast_direction(warmth, tint)
    lab = torch.cat([torch.full((1, 1, 1), float(lightness)), chroma])
    return linear_to_srgb(oklab_to_linear(lab)).clamp(0, 1)
