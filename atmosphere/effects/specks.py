"""Particle sprites: sparks, bubbles, confetti and bokeh, mostly behind the subject, not on skin."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from ...imaging.filters import gaussian_blur, smoothstep
from ...imaging.resampling import make_coordinate_grid
from ..canvas import Canvas, Effect, Sprite
from ..parameters import declare_amount, declare_number, parse_hex_colour

_PAPERS = ("#ff4f8b", "#ffd23f", "#2ec4e6", "#ff8a3d", "#9b6bff", "#4cd98a", "#fff4ea")
_BULBS = ("#ffc266", "#ffd9a0", "#ffb04a")

Drawn = tuple[float, Tensor, Tensor]  # its size, colour and opacity


@dataclass(frozen=True)
class Specks(Effect):
    """Particle amounts. `sparks`, `bubbles`, `confetti` and `bokeh` each scale a sprite count."""

    sparks: float = declare_amount()
    bubbles: float = declare_amount()
    confetti: float = declare_amount()
    bokeh: float = declare_amount()
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Append particle sprites to `canvas`, at random coordinates determined by `seed`."""
        layers = canvas.layers
        behind = (1 - layers.subject.opacity) * (1 - layers.compute_mask("food"))
        before = 1 - gaussian_blur(
            layers.skin_mask.maximum(0.5 * layers.subject.opacity), 0.02
        ).mul(3).clamp(max=1)
        before = before * (1 - layers.compute_mask("food"))
        light = min(1.0, 0.45 + 1.3 * layers.brightness)
        for draw, strength, count, shines in (
            (_spark, self.sparks, 130, True),
            (_bubble, self.bubbles, 48, False),
            (_paper, self.confetti, 170, False),
            (_bulb, self.bokeh, 44, True),
        ):
            dice = random.Random(f"{self.seed}{draw.__name__}")
            for number in range(math.ceil(count * strength)):
                near = dice.random() ** 3
                size, colour, opacity = draw(dice, near)
                down, across = dice.random(), dice.random()
                down = down**0.6 if draw is _spark else down if draw is _bubble else down**1.5
                opacity = opacity * min(1, count * strength - number)
                where = before if near > 0.6 else behind
                colour = colour if shines else colour * light
                canvas.sprites.append(Sprite(down, across, size, colour, opacity, where, shines))


def _turned(angle: float, side: int = 48) -> tuple[Tensor, Tensor]:
    """Return (y, x) grids of `side` x `side` points in -1..1, rotated by `angle` radians."""
    down, across = (2 * place - 1 for place in make_coordinate_grid(side, side))
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * down + sin * across, cos * across - sin * down


def _spark(dice: random.Random, near: float) -> Drawn:
    """Return a random spark's size, colour and opacity. `near` in 0..1 increases its size."""
    along, aside = _turned(dice.gauss(-0.7, 0.35))
    aside = aside + dice.uniform(-0.25, 0.25) * along**2
    away = torch.hypot(along / dice.uniform(0.2, 0.7), aside / (0.05 + 0.06 * near))
    core = torch.exp(-(away**2).clamp(max=20))
    halo = 0.25 * torch.exp(-away / 2.2) * smoothstep(1, 0.6, torch.hypot(along, aside))
    heat = dice.uniform(0.5, 1) * (1 - 0.5 * near)
    colour = parse_hex_colour("#ff4a0c").lerp(parse_hex_colour("#ffe0a0"), core**2 * heat)
    return 0.018 + 0.055 * near, colour, (1.3 * heat * (core + halo)).clamp(max=1)


def _bubble(dice: random.Random, near: float) -> Drawn:
    """Return a random bubble's size, colour and opacity. `near` in 0..1 increases its size."""
    down, across = _turned(dice.gauss(0.5, 0.2), 128)
    radius, angle = torch.hypot(down, across) / 0.9, torch.atan2(down, across)
    inside = smoothstep(1.02 + 0.07 * near**2, 0.98 - 0.07 * near**2, radius)
    # A film's colour follows its thickness, and it shows most where it is seen edge on.
    thickness = 7 * radius**3 + 1.6 * torch.sin(2 * angle + dice.uniform(0, 6)) + dice.uniform(0, 6)
    film = 0.72 + 0.28 * torch.cos(thickness + torch.tensor([0, 2.1, 4.2]).view(3, 1, 1))
    # The sky is mirrored in the near wall, and again upside down in the far one.
    glints = sum(
        strength * torch.exp(-(((down - at) / 0.09) ** 2 + (across / 0.24) ** 2).clamp(max=20))
        for at, strength in ((-0.58, 0.95), (0.62, 0.5))
    )
    sheen = 0.3 * smoothstep(0.45, 0.85, radius) * torch.sin(angle).abs() ** 3
    opacity = inside * (0.07 + 0.8 * radius.clamp(max=1) ** 8 + sheen + glints).clamp(max=0.92)
    return 0.028 + 0.1 * near, film.lerp(torch.ones(()), torch.as_tensor(glints)), opacity


def _paper(dice: random.Random, near: float) -> Drawn:
    """Return a random confetti sprite's size, colour and opacity. `near` increases its size."""
    along, aside = _turned(dice.uniform(0, math.pi))
    aside = aside + dice.uniform(-0.5, 0.5) * along + dice.uniform(-0.35, 0.35) * along**2
    blur, width = 0.05 + 0.32 * near**2, dice.uniform(0.12, 0.4)
    opacity = smoothstep(0.55 + blur, 0.55 - blur, along.abs()) * smoothstep(
        width + blur, width - blur, aside.abs()
    )
    opacity = opacity * smoothstep(1, 0.8, torch.hypot(*_turned(0)))
    lit = dice.uniform(0.7, 1.05) + dice.uniform(-0.3, 0.3) * along
    return (
        0.013 + 0.048 * near,
        (parse_hex_colour(dice.choice(_PAPERS)) * lit).clamp(0, 1),
        0.95 * opacity,
    )


def _bulb(dice: random.Random, near: float) -> Drawn:
    """Return a random bokeh disc's size, colour and opacity. `near` in 0..1 increases its size."""
    radius = torch.hypot(*_turned(0, 64))
    disc = smoothstep(0.98, 0.8, radius) * (0.85 + 0.15 * radius**2)
    return (
        0.025 + 0.06 * near,
        parse_hex_colour(dice.choice(_BULBS)),
        dice.uniform(0.12, 0.6) * (1 - 0.5 * near) * disc,
    )
