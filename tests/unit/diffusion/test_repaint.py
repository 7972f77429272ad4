"""The inversion cache of `Repainter`."""

import pytest
import torch
from support.gaussian_denoiser import FULL_MASK, SOURCE, GaussianDenoiser

from emokgedit.diffusion.denoiser import PromptRole, ignore_progress
from emokgedit.diffusion.repaint import Repainter
from emokgedit.diffusion.settings import PRESETS


class IdentityBackend:
    """A backend whose latent is the image itself."""

    def edit_image(self, image, prompts, steps, edit_function):
        return edit_function(GaussianDenoiser(), image[None], ignore_progress)[0]


def repaint_source(repainter, caption):
    prompts = {PromptRole.SOURCE: caption, PromptRole.TARGET: "a sad cat"}
    return repainter.repaint_image(
        IdentityBackend(), SOURCE[0], FULL_MASK[0], prompts, PRESETS["draft"]
    )


@pytest.mark.parametrize(
    ("caches_inversion", "second_caption", "expected_count"),
    [(True, "a cat", 12), (True, "a dog", 17), (False, "a cat", 17)],
)
def test_inversion_is_reused_only_when_cached_for_same_caption(
    caches_inversion, second_caption, expected_count
):
    repainter = Repainter(caches_inversion)
    first_image, first_count = repaint_source(repainter, "a cat")
    second_image, second_count = repaint_source(repainter, second_caption)
    assert (first_count, second_count) == (17, expected_count)
    assert torch.equal(first_image, second_image)
