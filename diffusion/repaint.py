"""`Repainter`: runs the sampler on an image through any `DiffusionBackend`."""

from torch import Tensor

from .backends.protocol import DiffusionBackend
from .denoiser import Denoiser, ProgressCallback, PromptRole
from .inversion import Inversion, invert_latent, iterate_source_trajectory
from .sampler import sample_along_trajectory
from .settings import SamplerSettings


class Repainter:
    """Repaints images, and can cache the last inversion for another emotion on the same crop."""

    def __init__(self, caches_inversion: bool = True) -> None:
        self.caches_inversion = caches_inversion
        self._caption = ""
        self.inversion: Inversion | None = None

    def repaint_image(
        self,
        backend: DiffusionBackend,
        image: Tensor,
        mask: Tensor,
        prompts: dict[PromptRole, str],
        settings: SamplerSettings,
        progress: ProgressCallback | None = None,
    ) -> tuple[Tensor, int]:
        """Repaint `image` [3, H, W] in 0..1 inside `mask` [H, W].

        Return the edited image and the number of UNet evaluations.
        """
        evaluation_count = 0

        def edit_source_latent(
            denoiser: Denoiser, source: Tensor, host_progress: ProgressCallback
        ) -> Tensor:
            nonlocal evaluation_count
            callback = progress or host_progress
            if self.caches_inversion:
                caption = prompts[PromptRole.SOURCE]
                inversion = self._get_inversion(denoiser, source, caption, settings, callback)
                trajectory = inversion.trajectory
            else:
                trajectory = iterate_source_trajectory(denoiser, source, settings, callback)
            edited = sample_along_trajectory(
                trajectory, denoiser, source, mask[None], settings, callback
            )
            evaluation_count = denoiser.evaluation_count
            return edited

        edited_image = backend.edit_image(image, prompts, settings.steps, edit_source_latent)
        return edited_image, evaluation_count

    def _get_inversion(
        self,
        denoiser: Denoiser,
        source: Tensor,
        caption: str,
        settings: SamplerSettings,
        progress: ProgressCallback,
    ) -> Inversion:
        """Return the cached inversion if it is valid, or else compute and cache a new one."""
        if (
            self.inversion
            and caption == self._caption
            and self.inversion.is_valid_for(denoiser, source, settings)
        ):
            return self.inversion
        self.inversion = None  # frees the stale inversion before the next one is allocated
        self.inversion = invert_latent(denoiser, source, settings, progress)
        self._caption = caption
        return self.inversion
