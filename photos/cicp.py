"""Convert HEIC, AVIF and PNG samples whose colour space is given by code points (ITU-T H.273)."""

import numpy as np
import torch
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..imaging.colour import linear_to_srgb
from .profiles import load_profile

_LINEAR, _PQ, _HLG = 8, 16, 18  # code points of transfer functions
HDR_TRANSFERS = _PQ, _HLG

_PROFILE_NAMES = {9: "rec2020", 11: "p3", 12: "p3"}  # by code point of the primaries
_SRGB_LIKE_PRIMARIES = {0, 1, 2, 4, 5, 6, 7}  # unspecified, or close enough to need no profile
_MAX_LEVEL = 65535  # of a 16-bit sample
_STRIP_HEIGHT = 256  # rows that are converted to floats at a time

_REFERENCE_WHITE, _HLG_PEAK = 203, 1000  # nits (ITU-R BT.2408)
# The constants of the PQ and HLG transfer functions (ITU-R BT.2100).
_PQ_PEAK = 10_000  # nits
_PQ_M1_INVERSE, _PQ_M2 = 16384 / 2610, 78.84375
_PQ_C1, _PQ_C2, _PQ_C3 = 0.8359375, 18.8515625, 18.6875
_HLG_A, _HLG_B, _HLG_C = 0.17883277, 0.28466892, 0.55991073
_HLG_OOTF_EXPONENT = 0.2  # the system gamma at _HLG_PEAK, minus 1
_REC2020_LUMINANCE_WEIGHTS = 0.2627, 0.678, 0.0593

_KNEE = 0.8  # fraction of white above which values are compressed, if the peak exceeds white
_PEAK_QUANTILE = 0.999  # so that a few outliers do not set the peak
_PEAK_STRIDE = 8  # pixels between the samples from which the peak is estimated
_SRGB_GAMMA = 2.2  # a PNG with a gAMA value of 1 / 2.2 is treated as sRGB
_GAMMA_TOLERANCE = 0.05  # relative


def apply_code_points(
    samples: np.ndarray, primaries: int, transfer: int
) -> tuple[np.ndarray, bytes | None]:
    """Return integer `samples` [H, W, C] with the sRGB transfer function, and their ICC profile.

    The profile is None if `primaries` are close to those of sRGB. HDR samples are tone-mapped.
    """
    if primaries not in {*_PROFILE_NAMES, *_SRGB_LIKE_PRIMARIES}:
        raise EmoKGEditError(f"its colour primaries (code point {primaries}) are not supported")
    profile = load_profile(_PROFILE_NAMES[primaries]) if primaries in _PROFILE_NAMES else None
    if transfer not in (_PQ, _HLG, _LINEAR):
        return samples, profile
    converted = samples.astype(np.uint16) * np.uint16(_MAX_LEVEL // np.iinfo(samples.dtype).max)
    subsampled = converted[::_PEAK_STRIDE, ::_PEAK_STRIDE, :3] / np.float32(_MAX_LEVEL)
    channel_maxima = _decode_transfer(torch.from_numpy(subsampled), transfer).amax(-1)
    peak = float(np.quantile(channel_maxima.numpy(), _PEAK_QUANTILE))
    for strip in torch.from_numpy(converted)[..., :3].split(_STRIP_HEIGHT):
        linear = _compress_highlights(_decode_transfer(strip.float() / _MAX_LEVEL, transfer), peak)
        strip.copy_(linear_to_srgb(linear.clamp(0, 1)).mul(_MAX_LEVEL).round())
    return converted, profile


def apply_png_gamma(samples: np.ndarray, gamma: float) -> np.ndarray:
    """Convert integer `samples` [H, W, C], in place, from a PNG's `gamma` to sRGB."""
    if abs(gamma * _SRGB_GAMMA - 1) < _GAMMA_TOLERANCE:
        return samples
    max_level = np.iinfo(samples.dtype).max
    linear = torch.linspace(0, 1, max_level + 1) ** (1 / gamma)
    lookup_table = linear_to_srgb(linear).mul(max_level).round().numpy()
    samples[..., :3] = lookup_table[samples[..., :3]]
    return samples


def _decode_transfer(signal: Tensor, transfer: int) -> Tensor:
    """Convert `signal` [H, W, 3] in 0..1 to linear light in which the reference white is 1."""
    if transfer == _PQ:
        root = signal ** (1 / _PQ_M2)
        peak_fraction = ((root - _PQ_C1).clamp(min=0) / (_PQ_C2 - _PQ_C3 * root)) ** _PQ_M1_INVERSE
        return peak_fraction * _PQ_PEAK / _REFERENCE_WHITE
    if transfer == _HLG:
        log_segment = (((signal - _HLG_C) / _HLG_A).exp() + _HLG_B) / 12
        scene_light = torch.where(signal <= 0.5, signal**2 / 3, log_segment)
        luminance = scene_light @ torch.tensor(_REC2020_LUMINANCE_WEIGHTS)
        display_light = scene_light * luminance[..., None] ** _HLG_OOTF_EXPONENT
        return display_light * _HLG_PEAK / _REFERENCE_WHITE
    return signal


def _compress_highlights(linear: Tensor, peak: float) -> Tensor:
    """Map `peak` to 1 in `linear` [H, W, 3], preserving hues and all values below `_KNEE`."""
    channel_max = linear.amax(-1, keepdim=True).clamp(min=1e-6)
    excess, headroom = (channel_max - _KNEE).clamp(min=0), 1 - _KNEE
    compression = 1 / headroom - 1 / max(headroom, peak - _KNEE)
    compressed_max = channel_max.clamp(max=_KNEE) + excess / (1 + compression * excess)
    return linear * compressed_max / channel_max
