"""Coverage and boundary recall of the region, against SAM's object masks."""

import torch
from torch import Tensor
from torch.nn import functional

from emokgedit.imaging.resampling import resize
from emokgedit.perception.backbones import unbatch_features
from emokgedit.perception.region.mask_refiner import REFINER_GRID
from emokgedit.training.segments import decode_soft_masks, extract_segments, flag_object_segments

from ..common.console import create_parser
from ..common.datasets import EvaluationContext, add_labelled_photo_arguments

_MIN_OBJECT_AREA = 0.02  # fraction of the photo
_PARTIAL_COVERAGE, _FULL_COVERAGE = 0.15, 0.85  # fractions of the object
_MARGIN_WIDTH = 3  # grid cells: a twentieth of the photo's side


def dilate_mask(mask: Tensor, radius: int) -> Tensor:
    """Dilate the boolean `mask` [H, W] by `radius` cells."""
    return functional.max_pool2d(mask[None].float(), 2 * radius + 1, 1, radius)[0] > 0


def find_boundary(mask: Tensor) -> Tensor:
    """Return the cells of the boolean `mask` [H, W] that have a neighbour outside it."""
    return mask & dilate_mask(~mask, 1)


@torch.no_grad()
def main() -> None:
    """Compare the region of each sampled photo with its object masks, and print the means."""
    parser = create_parser(__doc__)
    add_labelled_photo_arguments(parser, photos_per_emotion=60)
    context = EvaluationContext(parser.parse_args())
    features = context.feature_cache.load_features(extract_segments, context.paths)
    coverages, boundary_recalls, margin_coverages = [], [], []
    for photo, segments in zip(context.iterate_photos(), unbatch_features(features), strict=True):
        batch = {name: value[None] for name, value in segments.items()}
        object_masks = decode_soft_masks(batch)[flag_object_segments(batch)] > 0.5
        foreground = object_masks.any(0)
        photo_mask = torch.from_numpy(context.editor.analyze(photo).region)
        region = resize(photo_mask, REFINER_GRID, REFINER_GRID) > 0.5
        for object_mask in object_masks[object_masks.float().mean((1, 2)) >= _MIN_OBJECT_AREA]:
            coverages.append(coverage := region[object_mask].float().mean())
            boundary = object_mask & find_boundary(foreground)
            margin = dilate_mask(object_mask, _MARGIN_WIDTH) & ~foreground
            if coverage >= _PARTIAL_COVERAGE and boundary.any():
                is_near_boundary = dilate_mask(find_boundary(region), 1)
                boundary_recalls.append(is_near_boundary[boundary].float().mean())
                margin_coverages.append(region[margin].float().mean())
    partial_count = sum(bool(coverage >= _PARTIAL_COVERAGE) for coverage in coverages)
    full_count = sum(bool(coverage >= _FULL_COVERAGE) for coverage in coverages)
    print(f"{len(context.paths)} photos, {len(coverages)} objects, {partial_count} in the region")
    print(f"Fully covered: {full_count / partial_count:.0%}")
    print(f"Boundary recall within one cell: {torch.stack(boundary_recalls).mean():.0%}")
    print(f"Coverage of the margin around them: {torch.stack(margin_coverages).mean():.0%}")
