"""The `light` effect: side light along the source direction, rim light, spotlight and shadow."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import (
    apply_normalised_convolution,
    compute_weighted_mean,
    gaussian_blur,
    smoothstep,
)
from ...imaging.resampling import sample_bilinear
from ..canvas import LAND, SKY_ONE_HOT, SUBJECT, SUBJECT_ONE_HOT, Canvas, Effect
from ..parameters import declare_amount, declare_colour, parse_hex_colour


@dataclass(frozen=True)
class Light(Effect):
    """Relighting amounts: `side` light, `rim` light, spotlight (`pool`) and `shadow`."""

    side: float = declare_amount()
    key: str = declare_colour("#a09080")  # on the lit side; #808080 changes nothing
    fill: str = declare_colour("#505460")  # on the other
    rim: float = declare_amount()
    rim_colour: str = declare_colour("#ffe0b0")
    pool: float = declare_amount()
    shadow: float = declare_amount()  # on all but the subject

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Apply the side light, rim light, spotlight and shadow to `canvas` as gains."""
        layers = canvas.layers
        direction = max(-1.0, min(1.0, 4 * layers.light_source.lateral_direction))
        weight = layers.subject.opacity + 0.01
        middle = [float(compute_weighted_mean(place, weight)) for place in (canvas.y, canvas.x)]
        below, right = (
            one / compute_weighted_mean(one**2, weight).sqrt().clamp(0.1, 0.22)
            for one in canvas.compute_offsets(*middle)
        )
        room = min(1.0, 0.25 + 2.2 * layers.brightness)  # a dark photo has little light to lose
        if self.side:
            self._from_the_side(canvas, direction * right, room)
        if self.rim:
            rim = 1.1 * self.rim * _rim(canvas, direction)
            canvas.apply_gain(1 + rim * parse_hex_colour(self.rim_colour), SUBJECT)
        if self.pool or self.shadow:
            outside = self.pool * smoothstep(0.5, 3.4, torch.hypot(below + 0.3, right))
            stops = 1.5 * outside * (1 - 0.45 * canvas.subject_weight) + self.shadow * (
                1 - canvas.subject_weight
            )
            canvas.apply_gain((-room * _unlit(canvas)).mul(stops).exp_())

    def _from_the_side(self, canvas: Canvas, toward: Tensor, room: float) -> None:
        """Multiply `canvas` by a gain interpolated from `fill` to `key` as `toward` increases.

        `room` in 0..1 scales the darkening by `fill`.
        """
        # What is lighter than its surroundings faces the light.
        # Each plane is compared with itself, or the subject would get a halo.
        bright, subject = compute_luminance(canvas.colours), canvas.layers.subject.opacity
        usual = gaussian_blur(bright, 0.07)
        usual[SUBJECT] = apply_normalised_convolution(bright[SUBJECT], subject + 1e-3, 0.07)
        usual[SUBJECT].lerp_(usual[LAND], 0.3)
        lit = (
            1.4 * toward
            + (2 - SUBJECT_ONE_HOT) * ((gaussian_blur(bright, 0.004) + 0.08) / (usual + 0.08)).log()
        ).sigmoid_()
        key, fill = (
            (2 * parse_hex_colour(one)).clamp(min=0.05).log() for one in (self.key, self.fill)
        )
        # Under a strongly coloured lamp, things lose their own colours.
        strength = self.side * (1 - 0.5 * SKY_ONE_HOT - 0.45 * canvas.subject_weight)
        canvas.desaturate(
            strength * ((key + fill).max() - (key + fill).min() - 0.6).mul(0.4).clamp(0, 0.55)
        )
        fill = fill - (1 - room) * compute_luminance(fill).clamp(max=0)
        canvas.apply_gain((fill.lerp(key, lit) * (strength * _unlit(canvas))).exp_())


def _unlit(canvas: Canvas) -> Tensor:
    """Return a relighting weight in 0.3..1 that is lowest at the light sources of `canvas`."""
    source = canvas.layers.light_source
    glare = source.visibility * smoothstep(
        0.35, 0.05, torch.hypot(*canvas.compute_offsets(*source[:2]))
    )
    return 1 - 0.7 * glare.maximum(gaussian_blur(canvas.layers.lamp_mask, 0.005))


def _rim(canvas: Canvas, direction: float) -> Tensor:
    """Return a mask of the subject's edges that face up and toward the horizontal `direction`."""
    body = gaussian_blur(canvas.layers.subject.opacity, 0.007)
    toward = sample_bilinear(body, canvas.y - 0.008, canvas.x + 0.012 * direction)
    return smoothstep(0.95, 0.1, toward) * smoothstep(0, 0.25, body - toward + 0.1)
