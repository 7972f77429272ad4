"""The `lens` effect: defocus and motion blur that increase with distance behind the subject."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.filters import compute_weighted_mean, gaussian_blur, smoothstep
from ...imaging.resampling import sample_bilinear
from ..canvas import LAND, SKY, SUBJECT, Canvas, Effect
from ..parameters import declare_amount


@dataclass(frozen=True)
class Lens(Effect):
    """Blur amounts: defocus (`blur`), motion (`pan`, `zoom`) and tilt-shift (`miniature`)."""

    blur: float = declare_amount()
    pan: float = declare_amount()  # sideways, as when following the subject
    zoom: float = declare_amount()  # outward from it
    miniature: float = declare_amount()  # above and below a sharp band, as with a tilted lens

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Blur the land and sky planes of `canvas`, and leave the subject plane unchanged."""
        layers = canvas.layers
        subject = layers.subject.opacity
        focus = compute_weighted_mean(canvas.depth[SUBJECT], subject)
        behind = smoothstep(
            0.06, 0.55, 1 - gaussian_blur(canvas.depth[LAND], 0.015) / focus.clamp(min=0.05)
        )
        behind = behind.lerp(torch.ones(()), gaussian_blur(layers.sky.opacity, 0.02))
        behind = behind * smoothstep(0.002, 0.02, subject.mean())
        # The subject is not in these planes, so it cannot bleed out as a halo.
        picture = canvas.compute_colours(LAND).lerp(canvas.compute_colours(SKY), layers.sky.opacity)
        defocus = self.blur * behind
        if self.miniature:
            band = compute_weighted_mean(canvas.y, subject + 1e-3).clamp(0.55, 0.75)
            defocus = defocus.maximum(
                self.miniature * smoothstep(0.1, 0.5, (canvas.y - band).abs())
            )
        if self.blur or self.miniature:
            light = picture.clamp(min=0) ** 3  # highlights spread, as through a lens
            for share, start in ((0.0018, 0), (0.004, 0.25), (0.008, 0.55)):
                light.lerp_(gaussian_blur(light, share), smoothstep(start, start + 0.4, defocus))
            picture = light ** (1 / 3)
        if self.pan or self.zoom:
            picture = self._streaked(canvas, picture, behind)
        blurred = smoothstep(0, 0.3, defocus.maximum(max(self.pan, self.zoom) * behind))
        for plane in (LAND, SKY):
            canvas.blend_colour(picture, blurred, plane)

    def _streaked(self, canvas: Canvas, picture: Tensor, behind: Tensor) -> Tensor:
        """Return `picture` with pan and zoom motion blur, scaled by the weight `behind`."""
        subject, down, across = canvas.layers.subject.opacity, canvas.y, canvas.x
        outward = 0.05 * self.zoom * (down - compute_weighted_mean(down, subject)) * behind
        sideways = (
            0.05 * self.zoom * (across - compute_weighted_mean(across, subject)) + 0.02 * self.pan
        ) * behind
        for step in (1, -0.5, -0.25, -0.125):
            picture = (
                picture + sample_bilinear(picture, down + step * outward, across + step * sideways)
            ) / 2
        return picture
