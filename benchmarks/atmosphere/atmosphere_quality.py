"""Emotion accuracy, SSIM and clipping of edits without a checkpoint, for all eight targets."""

import torch
from torch import Tensor

from emokgedit.core.emotions import EMOTIONS, POSITIVE
from emokgedit.imaging.buffers import to_tensor
from emokgedit.imaging.metrics import compute_ssim
from emokgedit.photos.photo import Photo

from ..common.console import create_parser, print_table_header, print_table_row
from ..common.datasets import EvaluationContext, add_labelled_photo_arguments

_SHADOW_LIMIT, _HIGHLIGHT_LIMIT = 7.5 / 255, 250.5 / 255  # a value beyond these counts as clipped
_Z_95 = 1.96  # the normal quantile of a 95% confidence interval


def compute_clipped_fraction(image: Tensor) -> float:
    """Return the fraction of pixels in `image` [3, H, W] that have a clipped channel."""
    return float(((image < _SHADOW_LIMIT) | (image > _HIGHLIGHT_LIMIT)).any(0).float().mean())


def compute_edit_metrics(photo: Photo, context: EvaluationContext) -> Tensor:
    """Return [8, 4]: Acc8, Acc2, SSIM and the added clipped fraction for each target emotion."""
    edits = [
        to_tensor(context.editor.edit(photo, target).buffer).mul(255).round() / 255
        for target in EMOTIONS
    ]
    predictions = [EMOTIONS[index] for index in context.predict_emotions(edits).argmax(-1)]
    source_clipping = compute_clipped_fraction(photo.pixels)
    return torch.tensor(
        [
            [
                prediction == target,
                (prediction in POSITIVE) == (target in POSITIVE),
                compute_ssim(photo.pixels, edit),
                max(0, compute_clipped_fraction(edit) - source_clipping),
            ]
            for target, prediction, edit in zip(EMOTIONS, predictions, edits, strict=True)
        ]
    )


def print_metrics(metrics: Tensor) -> None:
    """Print the means of `metrics` [photos, 8, 4] for each target, and over all targets."""
    print(f"{len(metrics)} photos")
    print_table_header("Target", "Emo_Acc8", "Emo_Acc2", "SSIM", "Added clipping")
    rows = [*metrics.mean(0), metrics.mean((0, 1))]
    for name, (acc8, acc2, ssim, clipping) in zip([*EMOTIONS, "mean"], rows, strict=True):
        print_table_row(name, f"{acc8:.1%}", f"{acc2:.1%}", f"{ssim:.2f}", f"{clipping:.1%}")
    margins = _Z_95 * metrics.mean(1).std(0) / len(metrics) ** 0.5
    print(f"95% margins of error: Emo_Acc8 {margins[0]:.1%}, Emo_Acc2 {margins[1]:.1%}")


@torch.no_grad()
def main() -> None:
    """Edit each sampled photo toward each emotion, and print the judge's metrics."""
    parser = create_parser(__doc__)
    add_labelled_photo_arguments(parser, photos_per_emotion=50)
    context = EvaluationContext(parser.parse_args())
    metrics = [compute_edit_metrics(photo, context) for photo in context.iterate_photos()]
    print_metrics(torch.stack(metrics))
