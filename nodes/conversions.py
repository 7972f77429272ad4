"""Conversions between ComfyUI's batches and prompts and the pipeline's images and plain text.

An IMAGE batch is [B, H, W, C] in 0..1, with 1 to 4 channels. A MASK batch is [B, H, W] or [H, W].
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..core.emotions import Target
from ..core.errors import EmoKGEditError, check_type
from ..imaging.layout import to_channels_first, to_channels_last
from ..perception.perceiver import BATCH_SIZE
from ..photos.masks import Mask, open_mask
from ..photos.photo import Photo
from ..pipeline.editor import Editor

_PLACEHOLDER_MASK_SHAPE = (64, 64)  # Load Image's empty mask for a photo without transparency


def split_image_batch(batch: Tensor) -> list[Tensor]:
    """Return each image of `batch` as [3, H, W] on the CPU, without its alpha channel."""
    colour = batch[..., :3] if batch.shape[-1] >= 3 else batch[..., :1].expand(-1, -1, -1, 3)
    return list(to_channels_first(colour.float().cpu()))


def flatten_image_batches(batches: list[Tensor]) -> list[Tensor]:
    """Return the images of all `batches` as one list of [3, H, W] tensors."""
    return [photo.pixels for batch in batches for photo in to_photos(batch)]


def to_image_batch(image: Tensor, opacity: Tensor | None) -> Tensor:
    """Return `image` [3, H, W] as a batch of one, with `opacity` [H, W] as a fourth channel."""
    pixels = to_channels_last(image)
    return (pixels if opacity is None else torch.cat([pixels, opacity[..., None]], -1))[None]


def to_photos(batch: Tensor) -> list[Photo]:
    """Return a `Photo` for each image of `batch`, with any alpha channel as its opacity."""
    _check_finite(batch)
    opacities = batch[..., -1].float().cpu() if batch.shape[-1] in (2, 4) else [None] * len(batch)
    return list(map(Photo, split_image_batch(batch), opacities))


def to_single_photo(batch: Tensor, node_type: str) -> Photo:
    """Return the only photo of `batch`, or raise `EmoKGEditError` naming `node_type`."""
    if len(batch) != 1:
        raise EmoKGEditError(
            f"{node_type} got a batch of {len(batch)} images, but its other inputs describe one. "
            "Connect the `image` output of Emotion Region, which is a list of single photos."
        )
    return to_photos(batch)[0]


def to_reference_photo(batch: Tensor | None, input_name: str) -> Photo | None:
    """Return the only photo of `batch`, or None if the input `input_name` is unconnected."""
    if batch is not None and len(batch) != 1:
        raise EmoKGEditError(f"`{input_name}` must be one reference photo, got {len(batch)}.")
    return None if batch is None else to_photos(batch)[0]


def iterate_photos(
    editor: Editor, image_batch: Tensor, **mask_batches: Tensor | None
) -> Iterator[tuple[Photo, dict[str, Any]]]:
    """Yield each photo of `image_batch` with its masks by role, running perception in batches."""
    photos = to_photos(image_batch)
    for index, masks in enumerate(split_masks_by_photo(len(photos), **mask_batches)):
        if index % BATCH_SIZE == 0:
            editor.perceive(photos[index : index + BATCH_SIZE])
        yield photos[index], masks


def broadcast_items[Item](items: Sequence[Item], image_count: int, item_name: str) -> list[Item]:
    """Return `items` broadcast to length `image_count`.

    Raise `EmoKGEditError` with the plural `item_name` unless the length is 1 or `image_count`.
    """
    if len(items) not in (1, image_count):
        raise EmoKGEditError(
            f"Got {len(items)} {item_name} for {image_count} images. Provide one, or one per image."
        )
    return list(items) * (image_count // len(items))


def broadcast_masks(batch: Tensor, image_count: int) -> list[Tensor]:
    """Return one [H, W] mask in 0..1 per image from the MASK `batch`."""
    return broadcast_items(_split_mask_batch(batch, image_count), image_count, "masks")


def broadcast_optional_masks(image_count: int, *batches: Tensor | None) -> list[Tensor | None]:
    """Return `image_count` masks [H, W] in 0..1 from `batches`, or all None if it has no masks."""
    masks = [
        mask
        for batch in batches
        if batch is not None
        for mask in _split_mask_batch(batch, image_count)
    ]
    return broadcast_items(masks or [None], image_count, "masks")


def split_masks_by_photo(photo_count: int, **batches: Tensor | None) -> list[dict[str, Any]]:
    """Split `batches` into one mask dict per photo, omitting None and placeholder masks."""
    masks = {
        role: _convert_masks(batch, photo_count, role)
        for role, batch in batches.items()
        if batch is not None and not _is_placeholder_mask(batch)
    }
    return [{role: masks[role][index] for role in masks} for index in range(photo_count)]


def parse_target(emotion: str, blend: str) -> Target:
    """Parse `blend` as the target emotion, or `emotion` if `blend` is blank."""
    for name, text in {"emotion": emotion, "blend": blend}.items():
        check_type(name, text, str, "a string")
    return Target.parse(blend.strip() or emotion)


def escape_prompt(text: str) -> str:
    """Escape the syntax in `text` that CLIP Text Encode would parse as a weight or an embedding."""
    return re.sub(r"[()]", r"\\\g<0>", text.replace("\\", " ")).replace("embedding:", "embedding :")


def _check_finite(batch: Tensor) -> None:
    if not batch.sum(dtype=torch.float32).isfinite():
        raise EmoKGEditError(
            "The image contains NaN or infinite values. Check the node that produced it; a VAE "
            "that overflows in fp16 needs --fp32-vae."
        )


def _split_mask_batch(batch: Tensor, image_count: int) -> list[Tensor]:
    """Return the [H, W] masks of `batch`, merged into one if `image_count` is 1.

    Detector nodes output several masks for one image.
    """
    masks = batch.reshape(-1, *batch.shape[-2:]).float().cpu().clamp(0, 1)
    if not len(masks):
        return [masks.new_zeros(masks.shape[1:])]
    return [masks.amax(0)] if image_count == 1 and len(masks) > 1 else list(masks)


def _is_placeholder_mask(batch: Tensor) -> bool:
    return batch.shape[-2:] == _PLACEHOLDER_MASK_SHAPE and not batch.any()


def _convert_masks(batch: Tensor, photo_count: int, role: str) -> list[Mask]:
    if role == "depth":  # an IMAGE, whose values may be distances outside 0..1
        depth_maps = [open_mask(depth, role) for depth in batch]
        return broadcast_items(depth_maps, photo_count, "depth maps")
    return list(map(Mask, broadcast_masks(batch, photo_count)))
