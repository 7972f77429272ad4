"""Sample edits with a user's checkpoint, rendered as an annotated contact sheet for review."""

import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import psutil
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from ..atmosphere.look import Look
from ..core.emotions import Target
from ..imaging.contact_sheet import BACKGROUND_COLOUR, TEXT_COLOUR, make_contact_sheet
from ..imaging.conversion import from_pillow, to_pillow
from ..imaging.resampling import downscale, resize
from ..photos.photo import Photo
from ..pipeline.editor import Editor
from ..pipeline.stages.atmosphere import apply_atmosphere

# The default target for each of scikit-image's sample photos.
SAMPLE_EMOTIONS = {
    "astronaut": "sadness",
    "chelsea": "fear",
    "coffee": "disgust",
    "rocket": "excitement",
}
CHANGE_SCALE_NOTE = (
    "A change is in levels of 255. SDXL's VAE alone makes up to 8, and trained editors 38 to 175."
)

_COLUMN_TITLES = ("the photo", "the region", "the repaint", "finished")
_OUTSIDE_BRIGHTNESS = 0.25  # of the pixels outside the mask, in the region's preview
_FONT_SIZE, _LINE_HEIGHT, _TEXT_MARGIN = 20, 24, 6  # pixels
_TEXT_BLOCK_WIDTH, _MAX_LINE_LENGTH = 1400, 130  # in pixels, and in the characters that fit
_BYTES_PER_GIGABYTE = 1e9


class CheckResult(NamedTuple):
    """One row of the check sheet: an image [3, H, W] in 0..1 per column, and its report lines."""

    images: list[Tensor]
    lines: list[str]


def run_check_edit(
    editor: Editor, name: str, photo: Photo, target: Target, **options: Any
) -> CheckResult:
    """Edit `photo` towards `target`, and record each stage's image, the time and the peak memory."""
    device, process, rss_samples = editor.models.device, psutil.Process(), []

    def record_memory(*_: object) -> None:
        rss_samples.append(process.memory_info().rss)

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    start_time = time.perf_counter()
    plan = editor.plan(photo, target, **options)
    repaint = editor.render(replace(plan, look=Look()), progress=record_memory)
    final_image = apply_atmosphere(plan, repaint.buffer, device)
    seconds = time.perf_counter() - start_time
    record_memory()
    peak_memory = _format_peak_memory(device, max(rss_samples))

    assert plan.region
    mask = resize(plan.region.small_mask, *photo.thumbnail.shape[-2:])
    region_preview = photo.thumbnail * (_OUTSIDE_BRIGHTNESS + (1 - _OUTSIDE_BRIGHTNESS) * mask)
    images = [photo.thumbnail, region_preview, repaint.buffer, final_image]
    lines = [
        f"{name}, {target}: change {repaint.change or 0:.0f}; {repaint.evaluations} evaluations; "
        f"{seconds:.1f} s; peak {peak_memory}",
        f"Caption: {plan.caption}",
        f"Prompt: {plan.repaint_prompt}",
        repaint.note,
    ]
    return CheckResult(list(map(downscale, images)), list(filter(None, lines)))


def render_check_sheet(heading: Sequence[str], results: Sequence[CheckResult]) -> Tensor:
    """Return an image [3, H, W] in 0..1 with the lines of `heading`, then each of `results`."""
    blocks = [_render_text(heading)]
    for images, lines in results:
        image_row = make_contact_sheet(images, _COLUMN_TITLES, len(_COLUMN_TITLES))
        blocks += [_render_text(lines), to_pillow(image_row)]
    size = max(block.width for block in blocks), sum(block.height for block in blocks)
    sheet, top = Image.new("RGB", size, BACKGROUND_COLOUR), 0
    for block in blocks:
        sheet.paste(block, (0, top))
        top += block.height
    return from_pillow(sheet)


def _format_peak_memory(device: torch.device, rss_bytes: int) -> str:
    text = f"{rss_bytes / _BYTES_PER_GIGABYTE:.1f} GB of main memory"
    if device.type != "cuda":
        return text
    gpu_bytes = torch.cuda.max_memory_allocated(device)
    return f"{gpu_bytes / _BYTES_PER_GIGABYTE:.1f} GB on the GPU, {text}"


def _render_text(lines: Sequence[str]) -> Image.Image:
    """Draw the word-wrapped `lines` on an image of `_TEXT_BLOCK_WIDTH` pixels."""
    wrapped_lines = [part for line in lines for part in textwrap.wrap(line, _MAX_LINE_LENGTH)]
    size = _TEXT_BLOCK_WIDTH, (len(wrapped_lines) + 1) * _LINE_HEIGHT
    block, font = Image.new("RGB", size, BACKGROUND_COLOUR), ImageFont.load_default(_FONT_SIZE)
    ImageDraw.Draw(block).multiline_text(
        (_TEXT_MARGIN, _FONT_SIZE), "\n".join(wrapped_lines), TEXT_COLOUR, font
    )
    return block
