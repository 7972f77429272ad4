"""Drop in the labelled emotion's probability when the region or a centre box is occluded."""

import torch
from torch import Tensor

from emokgedit.core.emotions import EMOTIONS
from emokgedit.photos.photo import Photo

from ..common.console import create_parser, print_table_header, print_table_row
from ..common.datasets import EvaluationContext, add_labelled_photo_arguments

_COVERAGES = (0, 0.1, 0.2, 0.3, 0.4, 0.5)  # 0 is the default, which selects the area automatically
_OCCLUSION_GREY = torch.tensor(0.5)
_BOOTSTRAP_SAMPLE_COUNT = 2000


def create_centre_box(mask: Tensor) -> Tensor:
    """Return a centred rectangular mask with the shape and area of the binary `mask` [H, W]."""
    y, x = (torch.linspace(-1, 1, size).abs() for size in mask.shape)
    indices = (-y[:, None].maximum(x)).flatten().topk(int(mask.sum())).indices
    return torch.zeros(mask.numel()).index_fill(0, indices, 1).view_as(mask)


def measure_occlusion(
    context: EvaluationContext, photo: Photo, label: Tensor
) -> tuple[Tensor, Tensor]:
    """Occlude `photo`; return the drops [coverages, 2] in `label`'s probability, and the areas."""
    analyses = (context.editor.analyze(photo, coverage=value, feather=0) for value in _COVERAGES)
    regions = [(torch.from_numpy(analysis.region) > 0.5).float() for analysis in analyses]
    masks = [mask for region in regions for mask in (region, create_centre_box(region))]
    occluded_images = [photo.pixels.lerp(_OCCLUSION_GREY, mask) for mask in masks]
    probabilities = context.predict_emotions([photo.pixels, *occluded_images])[:, label]
    drops = (probabilities[0] - probabilities[1:]).view(len(_COVERAGES), -1)
    return drops, torch.stack([region.mean() for region in regions])


def print_drop_ratio(name: str, drops: Tensor) -> None:
    """Print the means of `drops` [photos, 2], and their ratio with a 95% bootstrap interval."""
    generator = torch.Generator().manual_seed(0)
    indices = torch.randint(len(drops), (_BOOTSTRAP_SAMPLE_COUNT, len(drops)), generator=generator)
    resampled = drops[indices].mean(1)
    low, high = (resampled[:, 0] / resampled[:, 1]).quantile(torch.tensor([0.025, 0.975]))
    region_drop, box_drop = drops.mean(0)
    ratio = f"{region_drop / box_drop:.2f} ({low:.2f} to {high:.2f})"
    print_table_row(name, f"{region_drop:.3f}", f"{box_drop:.3f}", ratio)


@torch.no_grad()
def main() -> None:
    """Occlude each sampled photo at each coverage, and print the judge's probability drops."""
    parser = create_parser(__doc__)
    add_labelled_photo_arguments(parser, photos_per_emotion=60)
    context = EvaluationContext(parser.parse_args())
    measurements = [
        measure_occlusion(context, photo, label)
        for photo, label in zip(context.iterate_photos(), context.labels, strict=True)
    ]
    drops, areas = map(torch.stack, zip(*measurements, strict=True))
    print(f"{len(drops)} photos")
    print_table_header("Coverage", "Region", "Centre box", "Ratio")
    print_drop_ratio(f"Default, {areas[:, 0].mean():.0%} on average", drops[:, 0])
    for label, emotion in enumerate(EMOTIONS):
        print_drop_ratio(f"Default, on {emotion}", drops[context.labels == label, 0])
    print_drop_ratio("10% to 50%", drops[:, 1:].mean(1))
    errors = (areas - torch.tensor(_COVERAGES))[:, 1:].abs()
    print(f"Error of a requested coverage: mean {errors.mean():.1%}, maximum {errors.max():.1%}")
