"""Skin protection: a local gain that limits the hue, chroma and lightness changes of skin."""

import torch
from torch import Tensor

from ..imaging.colour import linear_to_oklab, linear_to_srgb, oklab_to_linear, srgb_to_linear
from ..imaging.filters import apply_normalised_convolution, gaussian_blur, smoothstep
from ..imaging.resampling import downscale, resize
from .canvas import SUBJECT, SUBJECT_ONE_HOT, Canvas

_SAMPLE_SIDE = 40  # pixels; small, because the solver grades the sample at every iteration
_AVERAGING_BLUR = 0.09  # fraction of the longer side over which the skin colour is averaged
_MIN_CHANNEL_VALUE = 0.01  # a black channel would not respond to a gain

# The target lightness, in Oklab.
_DARK_SKIN_LIGHTNESS = 0.38  # darker skin is not darkened at all
# Preserved fraction of the lightness above `_DARK_SKIN_LIGHTNESS`.
_PRESERVED_LIGHTNESS_FRACTION = 0.4
_LIGHTNESS_MARGIN = 1.04  # only the mean of a face is solved for, and its shaded side is darker
_MIN_LIGHTNESS = 0.05  # bounds the ratio of chroma to lightness near black

# The target chroma. It is divided by lightness, so it is independent of the skin tone.
_MONOCHROME_SATURATION = -0.95, -0.8  # below this `saturation`, skin turns grey with the rest
_MIN_CHROMA_FRACTION = 0.6  # of the source chroma
_TYPICAL_CHROMA = 0.1  # upper limit of the source chroma that `_MIN_CHROMA_FRACTION` multiplies
_MAX_CHROMA_INCREASE, _RED_LIGHT_CHROMA_INCREASE = 0.02, 0.2  # the second is added in red light
# Hue angle tangents; the second is added in red light.
_MAX_RED_SHIFT, _RED_LIGHT_RED_SHIFT = 0.12, 0.9
_MAX_YELLOW_SHIFT = 0.3  # tangent of the hue angle
_RED_LIGHT_CHROMA_RATIO = 1, 1.6  # of graded to source chroma, over which red light is assumed
_RED_LIGHT_A = 0, 0.03  # range of Oklab's a (redness) over which the red-light weight fades in

# The solver. Gains are natural logarithms.
_ITERATION_COUNT, _STEP_SIZE = 20, 0.45  # small steps, since the grade may be steep
_RATIO_OFFSET = 0.05  # bounds the ratio of two colours near black
_MEAN_GAIN_BOUNDS = -0.1, 1.3  # skin may be brightened, but barely darkened
_MAX_CHANNEL_GAIN = 0.35  # of one channel relative to the mean

# The mask of the correction.
_MASK_BLUR = 0.05  # fraction of the longer side; includes teeth and eyes, and hides the edge
_MASK_PEAK_FRACTION = 0.8  # of the blurred skin's maximum, from which the mask is 1
_MASK_PEAK_BOUNDS = 0.08, 0.4  # bounds of the mask's normaliser; avoids amplifying small skin areas
_SKIN_COVERAGE = 0.01, 0.025  # skin coverage over which the correction fades in
_BACKGROUND_WEIGHT = 0.25  # of the correction on the land and sky planes


def protect_skin(canvas: Canvas, amount: float, saturation: float) -> None:
    """Apply a gain to `canvas` that keeps the graded skin near its source colour.

    `amount` in 0..1 scales the correction, and `saturation` is that of the look.
    """
    skin = canvas.layers.skin_mask
    source_colours = _average_skin_colour(canvas.colours[SUBJECT], skin)
    current_colours = _average_skin_colour(canvas.compute_colours(SUBJECT), skin)
    target = _compute_target_colour(source_colours, canvas.apply_grade(current_colours), saturation)
    log_gain = _solve_log_gain(canvas, current_colours, target)

    blurred_skin = gaussian_blur(skin, _MASK_BLUR)
    peak = blurred_skin.max().mul(_MASK_PEAK_FRACTION).clamp(*_MASK_PEAK_BOUNDS)
    mask = amount * smoothstep(*_SKIN_COVERAGE, skin.mean()) * smoothstep(0, 1, blurred_skin / peak)
    mask = mask * (_BACKGROUND_WEIGHT + (1 - _BACKGROUND_WEIGHT) * SUBJECT_ONE_HOT)
    canvas.apply_gain((resize(log_gain, canvas.height, canvas.width) * mask).exp_())


def _average_skin_colour(colours: Tensor, skin: Tensor) -> Tensor:
    """Return the local mean of `colours` [3, H, W] under the mask `skin`, at `_SAMPLE_SIDE`."""
    weight = downscale(skin, _SAMPLE_SIDE) + 1e-6
    skin_colours = downscale(colours * skin, _SAMPLE_SIDE) / weight
    mean = apply_normalised_convolution(skin_colours, weight, _AVERAGING_BLUR)
    return mean.clamp(_MIN_CHANNEL_VALUE, 1)


def _compute_target_colour(source: Tensor, graded: Tensor, saturation: float) -> Tensor:
    """Return the sRGB colour nearest to `graded` that is plausible for skin of colour `source`."""
    source_lightness, source_chroma = linear_to_oklab(srgb_to_linear(source)).split([1, 2])
    graded_lightness, graded_chroma = linear_to_oklab(srgb_to_linear(graded)).split([1, 2])
    preserved_excess = _PRESERVED_LIGHTNESS_FRACTION * (source_lightness - _DARK_SKIN_LIGHTNESS)
    min_lightness = source_lightness.minimum(_DARK_SKIN_LIGHTNESS + preserved_excess)
    lightness = graded_lightness.maximum(_LIGHTNESS_MARGIN * min_lightness)
    chroma = graded_chroma / graded_lightness.clamp(min=_MIN_LIGHTNESS)
    colour_weight = smoothstep(*_MONOCHROME_SATURATION, torch.tensor(saturation))
    chroma = chroma.lerp(_clamp_chroma(chroma, source_chroma / source_lightness), colour_weight)
    return linear_to_srgb(oklab_to_linear(torch.cat([lightness, chroma * lightness])))


def _clamp_chroma(chroma: Tensor, source_chroma: Tensor) -> Tensor:
    """Clamp `chroma` [2, H, W] to a range of magnitudes and hues around `source_chroma`.

    The range is wider toward red, because a red cast on skin is plausible and a green one is not.
    """
    source_magnitude = source_chroma.norm(dim=0, keepdim=True).clamp(min=1e-3)
    skin_axis = source_chroma / source_magnitude
    yellow_axis = torch.stack([-skin_axis[1], skin_axis[0]])
    magnitude, shift = ((chroma * axis).sum(0, keepdim=True) for axis in (skin_axis, yellow_axis))
    ratio = chroma.norm(dim=0, keepdim=True) / source_magnitude
    red_light = smoothstep(*_RED_LIGHT_CHROMA_RATIO, ratio) * smoothstep(*_RED_LIGHT_A, chroma[:1])
    magnitude = magnitude.clamp(
        _MIN_CHROMA_FRACTION * source_magnitude.clamp(max=_TYPICAL_CHROMA),
        source_magnitude + _MAX_CHROMA_INCREASE + _RED_LIGHT_CHROMA_INCREASE * red_light,
    )
    max_red_shift = _MAX_RED_SHIFT + _RED_LIGHT_RED_SHIFT * red_light
    shift = shift.clamp(-max_red_shift * magnitude, _MAX_YELLOW_SHIFT * magnitude)
    return magnitude * skin_axis + shift * yellow_axis


def _solve_log_gain(canvas: Canvas, colours: Tensor, target: Tensor) -> Tensor:
    """Return the bounded log gain with which the grade of `canvas` maps `colours` to `target`."""
    log_gain = torch.zeros_like(colours)
    for _ in range(_ITERATION_COUNT):
        graded = canvas.apply_grade(colours * log_gain.exp())
        ratio = (target.clamp(min=0) + _RATIO_OFFSET) / (graded + _RATIO_OFFSET)
        log_gain += _STEP_SIZE * ratio.log()
        mean_gain = log_gain.mean(0, keepdim=True)
        channel_gain = (log_gain - mean_gain).clamp(-_MAX_CHANNEL_GAIN, _MAX_CHANNEL_GAIN)
        log_gain = mean_gain.clamp(*_MEAN_GAIN_BOUNDS) + channel_gain
    return log_gain
