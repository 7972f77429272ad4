"""Synthetic scenes with known layers and objects, for tests that must not depend on a model."""

from dataclasses import replace

import torch

from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.render import apply_look
from emokgedit.core.box import Box
from emokgedit.core.scene import Scene, SceneObject
from emokgedit.core.vocabulary import Place
from emokgedit.imaging.resampling import resize
from emokgedit.perception.layers.layers import Layers
from emokgedit.perception.layers.segmentation_head import MASK_CLASSES
from emokgedit.perception.objects.caption import Caption, Mention
from emokgedit.perception.region.description import RegionDescription

SKY, GRASS, SKIN = (0.45, 0.65, 0.9), (0.25, 0.45, 0.15), (0.75, 0.55, 0.42)
HORIZON = 0.45  # fraction of the height

_LOGIT_SIDE = 56  # the segmentation head's output size
_PERSON_DEPTH = 0.73  # that of the ground at the person's feet


def make_colour(*channels):
    """Return three `channels` as a tensor [3, 1, 1]."""
    return torch.tensor(channels).view(3, 1, 1)


def crop_region(image, top, bottom, left=0.0, right=1.0):
    """Return a view of `image` [..., H, W] between edges given as fractions of its size."""
    height, width = image.shape[-2:]
    rows = slice(int(top * height), int(bottom * height))
    return image[..., rows, int(left * width) : int(right * width)]


def crop_person(image, inset=0.0):
    """Return a view of the synthetic person's box in `image`, shrunk by `inset` on each edge."""
    return crop_region(image, 0.5 + inset, 0.85 - inset, 0.6 + inset, 0.8 - inset)


def create_object(name, category, traits=(), **fields):
    """Return a `SceneObject` that fills the frame, with placeholder tensors."""
    placeholder = torch.zeros(1)
    scene_object = SceneObject(
        name, category, frozenset(traits), True, Box(), 1.0, placeholder, placeholder, placeholder
    )
    return replace(scene_object, **fields)


def create_scene(*objects, **fields):
    """Return an outdoor `Scene` of `objects`, with placeholder tensors."""
    placeholder = torch.zeros(1)
    scene = Scene(
        pixels=torch.zeros(3, 8, 8),
        embedding=placeholder,
        patches=placeholder,
        place=Place("park", "outdoor", "in a park"),
        place_embedding=placeholder,
        is_place_confident=True,
        environment="outdoor",
        attributes=frozenset(),
        objects=objects,
        people_mask=placeholder,
    )
    return replace(scene, **fields)


def create_description(scene):
    """Return the `RegionDescription` of a region that contains every object of `scene`."""
    mentions = [
        Mention(scene_object.name, "a", scene_object.name) for scene_object in scene.objects
    ]
    caption = Caption(mentions, scene.place.phrase, "")
    return RegionDescription(scene, scene.objects, scene.objects, "", caption, caption, "")


def create_meadow_layers(
    scene, height=320, width=480, skin=SKIN, ground=("ground", "foliage"), **scene_fields
):
    """Return the layers of a sky over textured ground that recedes to `HORIZON`, with one person.

    `ground` names the mask classes of the ground, and `scene_fields` overrides those of `scene`.
    """
    image = make_colour(*GRASS).repeat(1, height, width)
    image += 0.04 * torch.randn(height, width, generator=torch.Generator().manual_seed(0))
    crop_region(image, 0, HORIZON)[:] = make_colour(*SKY)
    crop_person(image)[:] = make_colour(*skin)
    masks = torch.zeros(len(MASK_CLASSES) + 1, height, width)  # the last channel is the depth
    crop_region(masks, 0, HORIZON)[MASK_CLASSES.index("sky")] = 1
    crop_region(masks, HORIZON, 1)[[MASK_CLASSES.index(name) for name in ground]] = 1
    masks[-1] = ((torch.linspace(0, 1, height) - HORIZON) / (1 - HORIZON))[:, None]
    crop_person(masks)[:] = 0
    crop_person(masks)[[MASK_CLASSES.index("people"), MASK_CLASSES.index("subject")]] = 1
    crop_person(masks)[-1] = _PERSON_DEPTH
    logits = resize(masks, _LOGIT_SIDE, _LOGIT_SIDE).logit(1e-3)
    scene_fields = {"environment": "outdoor", "attributes": frozenset()} | scene_fields
    return Layers(image.clamp(0, 1), replace(scene, **scene_fields), logits)


def render_effects(layers, *effects):
    """Return the image of `layers` with `effects` applied."""
    return apply_look(layers.image, Look(effects=effects), layers=layers)
