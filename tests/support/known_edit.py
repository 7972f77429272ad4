"""A diffusion backend with SDXL's real VAE, whose denoiser converges to a known edit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from diffusers import AutoencoderKL
from skimage import data
from torch import Tensor
from torch.nn import functional

from emokgedit import Editor, Look
from emokgedit.diffusion.attention import AttentionHook
from emokgedit.diffusion.backends.protocol import LatentEditFunction
from emokgedit.diffusion.denoiser import PromptRole, ignore_progress
from emokgedit.imaging.buffers import to_tensor
from emokgedit.imaging.filters import box_blur
from emokgedit.imaging.layout import to_channels_first
from emokgedit.imaging.resampling import resize
from emokgedit.networks.downloads import clamp_hub_timeout
from emokgedit.photos.photo import Photo

# Takes an image [3, H, W], and the x coordinate in 0..1 of each of its columns in the photo.
type EditFunction = Callable[[Tensor, Tensor], Tensor]

KNOWN_EDITS: dict[str, EditFunction] = {
    "recolour": lambda image, _: image.roll(-1, 0).lerp(image, 0.4),
    "darken": lambda image, _: 0.5 * image,
    "add texture": lambda image, x: image + 0.1 * (150 * x).sin(),
    "identity": lambda image, _: image,
}

_BETA_START, _BETA_END, _TIMESTEP_COUNT = 0.00085, 0.012, 1000  # SDXL's noise schedule
_VAE_SCALE_FACTOR = 8
_LATENT_VARIANCE = 1e-4  # of the distribution around each prompt's mean
_GRAIN_DEVIATION = 0.015
_BLACK_LEVEL, _CONTRAST = 0.15, 0.7  # leave headroom, so that the known edits do not clip


def load_sdxl_vae() -> Any:
    """Return SDXL's pretrained VAE, and download it if necessary."""
    clamp_hub_timeout()
    return AutoencoderKL.from_pretrained("stabilityai/sdxl-vae", use_safetensors=True)


class GaussianDenoiser:
    """The optimal denoiser if each prompt's latents have a narrow Gaussian distribution."""

    has_negative, evaluation_count = False, 0

    def __init__(self, means: dict[PromptRole, Tensor]) -> None:
        betas = torch.linspace(_BETA_START**0.5, _BETA_END**0.5, _TIMESTEP_COUNT) ** 2
        alphas = (1 - betas).cumprod(0)
        self.sigmas, self.means = ((1 - alphas) / alphas).sqrt(), means

    def __call__(
        self, latent: Tensor, sigma: float, roles: Sequence[PromptRole], hook: AttentionHook | None
    ) -> list[Tensor]:
        weight = _LATENT_VARIANCE / (_LATENT_VARIANCE + sigma**2)
        return [self.means[role].lerp(latent, weight) for role in roles]


class KnownEditBackend:
    """A backend that returns `transform_crop` of its input when the guidance is 1."""

    def __init__(self, resolution: int) -> None:
        self.resolution, self.vae = resolution, load_sdxl_vae()
        self.transform_crop: Callable[[Tensor], Tensor] = lambda crop: crop

    def count_tokens(self, text: str) -> int:
        """Return the number of words in `text`."""
        return len(text.split())

    def edit_image(
        self,
        image: Tensor,
        prompts: dict[PromptRole, str],
        steps: int,
        edit_latent: LatentEditFunction,
    ) -> Tensor:
        """Encode `image` [3, H, W], run `edit_latent` toward the known edit, and decode it."""
        images = torch.stack([image, self.transform_crop(image).clamp(0, 1)])
        scale = self.vae.config.scaling_factor
        source, target = (scale * self.vae.encode(2 * images - 1).latent_dist.mode()).split(1)
        denoiser = GaussianDenoiser({PromptRole.SOURCE: source, PromptRole.TARGET: target})
        edited = edit_latent(denoiser, source, ignore_progress)
        return (self.vae.decode(edited / scale).sample[0] / 2 + 0.5).clamp(0, 1)


class KnownEditMetrics(NamedTuple):
    """Error metrics of the pipeline's full-resolution output relative to a known edit."""

    applied_fraction: float  # of the known edit, in the mask's interior
    tone_shift: float  # the mean change of the stitched pixels outside the mask, in 8-bit levels
    seam_error: float  # the largest tone step at the edge of the stitched area, in 8-bit levels
    note: str  # `Result.note`


def create_noisy_photo(height: int) -> Tensor:
    """Return a sample photo [3, height, 1.5 * height] in 0..1, with seeded Gaussian grain."""
    sample = to_channels_first(torch.tensor(data.coffee())) / 255
    photo = resize(sample, height, height * 3 // 2, mode="bicubic")
    noise = torch.randn(*photo.shape[-2:], generator=torch.Generator().manual_seed(0))
    return (_BLACK_LEVEL + _CONTRAST * photo + _GRAIN_DEVIATION * noise).clamp(0, 1)


def evaluate_known_edit(
    editor: Editor, backend: KnownEditBackend, photo: Tensor, apply_edit: EditFunction
) -> KnownEditMetrics:
    """Repaint the centre of `photo` [3, H, W] toward `apply_edit`, and measure the result."""
    height, width = photo.shape[-2:]
    mask, x = torch.zeros(height, width), (torch.arange(width) + 0.5) / width
    mask[height * 3 // 10 : height * 7 // 10, width * 3 // 10 : width * 7 // 10] = 1
    plan = editor.plan(Photo(photo), "awe", mask=mask, prompt="it", guidance=1, look=Look())
    placement = editor.hand_over(plan, backend.resolution).placement
    crop_height, crop_width = placement.crop.shape[-2:]
    crop_x = resize(x[None, placement.columns], 1, crop_width)[0]
    backend.transform_crop = lambda crop: crop.lerp(apply_edit(crop, crop_x), placement.mask)
    result = editor.render(plan)

    change = to_tensor(result.buffer) - photo
    expected_change = apply_edit(photo, x).clamp(0, 1) - photo
    is_interior = box_blur(mask, height // 20) > 0.999
    projection = (change * expected_change)[:, is_interior].sum()
    expected_energy = expected_change[:, is_interior].square().sum().clamp(min=1e-9)

    window_height = placement.rows.stop - placement.rows.start
    latent_cell_size = _VAE_SCALE_FACTOR * window_height // crop_height
    is_outside = box_blur(mask, latent_cell_size) <= 1e-4
    is_changed = (change != 0).any(0)
    is_seam = is_changed & functional.max_pool2d((~is_changed).float()[None], 5, 1, 2)[0].bool()
    tone_change = box_blur(change, height // 100).abs().amax(0)
    return KnownEditMetrics(
        applied_fraction=float(projection / expected_energy),
        tone_shift=255 * float(change[:, is_changed & is_outside].mean(1).abs().max()),
        seam_error=255 * float(tone_change[is_seam & is_outside].max()),
        note=result.note,
    )
