"""The loss and the training loop of `ShapesModel`."""

import torch
from torch import Tensor
from tqdm import trange

from .model import OMITTED, ShapesModel, to_latents
from .scenes import IMAGE_SIZE, generate_scenes

BATCH_SIZE = 32

# Like real captions, the training prompts omit attributes, and some are empty.
_OMISSION_PROBABILITIES = torch.tensor([0.1, 0.4, 0.4, 0.4])
_EMPTY_PROMPT_PROBABILITY = 0.1
_TIMESTEP_COUNT = 1000
_DETAIL_OFFSET = 2  # pixels: half of the textures' wavelength
_MAX_LEARNING_RATE, _WARMUP_FRACTION, _ADAM_BETAS = 3e-3, 0.05, (0.9, 0.98)
_MAX_GRADIENT_NORM = 1.0


def compute_denoising_loss(
    model: ShapesModel,
    detail_weight: float,
    generator: torch.Generator,
    batch_size: int = BATCH_SIZE,
) -> Tensor:
    """Return the v-prediction loss on a new batch, plus `detail_weight` times a high-pass term."""
    scenes = generate_scenes(batch_size, generator)
    is_omitted = torch.rand(batch_size, 4, generator=generator) < _OMISSION_PROBABILITIES
    is_omitted |= torch.rand(batch_size, 1, generator=generator) < _EMPTY_PROMPT_PROBABILITY
    tokens, pooled = model.encode_prompt(scenes.labels.masked_fill(is_omitted, OMITTED))
    latents = to_latents(scenes.images)
    noise = torch.randn(latents.shape, generator=generator)
    # The mean of two samples favours the middle timesteps, which determine the detail.
    sample_count = 2 if detail_weight else 1
    samples = torch.randint(_TIMESTEP_COUNT, (sample_count, batch_size), generator=generator)
    timesteps = samples.sum(0) // sample_count
    alpha = model.scheduler.alphas_cumprod[timesteps, None, None, None]
    time_ids = torch.tensor([IMAGE_SIZE, IMAGE_SIZE, 0.0, 0.0, IMAGE_SIZE, IMAGE_SIZE])
    prediction = model.unet(
        alpha.sqrt() * latents + (1 - alpha).sqrt() * noise,
        timesteps,
        tokens,
        added_cond_kwargs={"text_embeds": pooled, "time_ids": time_ids.repeat(batch_size, 1)},
    ).sample
    error = prediction - (alpha.sqrt() * noise - (1 - alpha).sqrt() * latents)
    # A linear filter on the error does not change the optimal prediction.
    detail = sum((error - error.roll(_DETAIL_OFFSET, axis)).square().mean() for axis in (2, 3))
    return error.square().mean() + detail_weight * detail


@torch.enable_grad()
def train_model(
    model: ShapesModel,
    step_count: int,
    detail_weight: float,
    seed: int,
    batch_size: int = BATCH_SIZE,
) -> None:
    """Train `model` in place for `step_count` steps of a one-cycle schedule."""
    generator = torch.Generator().manual_seed(seed)
    optimiser = torch.optim.AdamW(model.parameters(), betas=_ADAM_BETAS, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        _MAX_LEARNING_RATE,
        step_count,
        pct_start=_WARMUP_FRACTION,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    for _ in (progress_bar := trange(step_count, mininterval=5)):
        loss = compute_denoising_loss(model, detail_weight, generator, batch_size)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        progress_bar.set_postfix(loss=loss.item(), refresh=False)
