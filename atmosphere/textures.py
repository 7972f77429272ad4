"""Procedural noise and scatter textures. Their seeds are fixed, so a clip does not flicker."""

from collections.abc import Iterable
from functools import lru_cache

import torch
from torch import Tensor

from ..imaging.resampling import sample_bilinear
from .canvas import Canvas

TEXTURE_SIDE = 768  # pixels of a scatter texture
TEXTURE_REPEAT_COUNT = 3  # texture repetitions along the image's longer side

_NOISE_SIDE = 512  # pixels of the periodic noise texture
_NOISE_SEED, _SCATTER_SEED = 7, 11  # arbitrary, but saved looks depend on them
_NOISE_CUTOFF = 3  # cycles per texture below which the spectrum is flat
_SPECTRUM_EXPONENT = 1.1  # decay of the amplitude with squared frequency, at a roughness of 0
_DEFAULT_ROUGHNESS = 0.4  # a higher value adds fine detail
_SEED_SHIFT_Y, _SEED_SHIFT_X = 0.37, 0.61  # texture offset per unit of `seed`
_MIN_INTENSITY = 0.2  # of a scattered kernel
_INTENSITY_EXPONENT = 3  # skews the intensities, so that few kernels are strong
_MAX_DOT_EXPONENT = 30  # avoids denormal floats, which are slow


def sample_fractal_noise(
    y: Tensor, x: Tensor, seed: float, roughness: float = _DEFAULT_ROUGHNESS
) -> Tensor:
    """Sample noise of unit variance at (`y`, `x`), with about four large features per unit."""
    texture = _create_noise_texture(roughness)
    return sample_bilinear(texture, (y + _SEED_SHIFT_Y * seed) % 1, (x + _SEED_SHIFT_X * seed) % 1)


def create_noise_field(
    canvas: Canvas,
    seed: float,
    scale_y: float = 1,
    scale_x: float = 1,
    roughness: float = _DEFAULT_ROUGHNESS,
) -> Tensor:
    """Return fractal noise [1, H, W] for `canvas`, stretched by `scale_y` and `scale_x`."""
    y, x = canvas.compute_offsets(0, 0)
    return sample_fractal_noise(y / scale_y, x / scale_x, seed, roughness)


def create_kernel_offsets() -> tuple[Tensor, Tensor]:
    """Return dy [S, 1] and dx [1, S] in pixels from a kernel's centre, which wraps at index 0."""
    offsets = torch.fft.fftfreq(TEXTURE_SIDE) * TEXTURE_SIDE
    return offsets[:, None], offsets[None]


def create_dot_kernel(radius: float) -> Tensor:
    """Return a Gaussian kernel [S, S] with a peak of 1 that falls to 1/e at `radius` pixels."""
    dy, dx = create_kernel_offsets()
    return torch.exp(-((dy**2 + dx**2) / radius**2).clamp(max=_MAX_DOT_EXPONENT))


def scatter_kernels(kernel_counts: Iterable[tuple[Tensor, int]]) -> Tensor:
    """Return a seamless texture [1, S, S] in 0..1 with `count` random copies of each `kernel`."""
    generator, spectrum = torch.Generator().manual_seed(_SCATTER_SEED), 0
    for kernel, count in kernel_counts:
        intensities = torch.rand(count, generator=generator) ** _INTENSITY_EXPONENT
        indices = torch.randint(TEXTURE_SIDE**2, (count,), generator=generator)
        impulses = torch.zeros(TEXTURE_SIDE**2)
        impulses[indices] = _MIN_INTENSITY + (1 - _MIN_INTENSITY) * intensities
        impulse_spectrum = torch.fft.rfft2(impulses.view(TEXTURE_SIDE, TEXTURE_SIDE))
        spectrum = spectrum + impulse_spectrum * torch.fft.rfft2(kernel)
    return torch.fft.irfft2(spectrum).clamp_(0, 1)[None]


@lru_cache(8)
def _create_noise_texture(roughness: float) -> Tensor:
    """Return periodic power-law noise [1, N, N] with zero mean and unit variance."""
    frequency_y, frequency_x = torch.fft.fftfreq(_NOISE_SIDE), torch.fft.rfftfreq(_NOISE_SIDE)
    frequency = torch.hypot(frequency_y[:, None], frequency_x) * _NOISE_SIDE
    amplitude = (frequency**2 + _NOISE_CUTOFF**2) ** (roughness / 2 - _SPECTRUM_EXPONENT)
    generator = torch.Generator().manual_seed(_NOISE_SEED)
    white_noise = torch.randn(_NOISE_SIDE, _NOISE_SIDE, generator=generator)
    noise = torch.fft.irfft2(torch.fft.rfft2(white_noise) * amplitude)
    return ((noise - noise.mean()) / noise.std())[None]
