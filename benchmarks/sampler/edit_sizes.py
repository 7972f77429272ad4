"""Magnitude of real edits in pixels and in SDXL's latent, against the VAE's reconstruction error."""

import torch
from support.known_edit import load_sdxl_vae

from emokgedit.imaging.conversion import from_pillow
from emokgedit.stitching.crop import create_whole_frame_placement

from ..common.console import create_parser, print_table_header, print_table_row
from ..common.datasets import PAIR_SIZE, add_pairs_argument, load_edit_pairs
from .adaptive_guidance import compute_edit_size


@torch.no_grad()
def main() -> None:
    """Print the latent edit size, the pixel change and the VAE's error for each pair."""
    parser = create_parser(__doc__)
    add_pairs_argument(parser)
    pairs, vae = load_edit_pairs(parser.parse_args().pairs), load_sdxl_vae()
    print_table_header("Pair", "Size in the latent", "Change in levels", "VAE error in levels")
    for name, pair in pairs.items():
        source, edit = map(from_pillow, pair)
        source_latent, edit_latent = (
            vae.encode(2 * image[None] - 1).latent_dist.mode() for image in (source, edit)
        )
        size = float(compute_edit_size(edit_latent - source_latent, source_latent))
        reconstruction = (vae.decode(source_latent).sample[0] / 2 + 0.5).clamp(0, 1)
        placement = create_whole_frame_placement(source, (PAIR_SIZE, PAIR_SIZE), None, None)
        changes = (f"{placement.measure_change(image):.1f}" for image in (edit, reconstruction))
        print_table_row(name, f"{size:.2f}", *changes)
