"""Accuracy of a known edit after crop, encode, sample, decode and stitch, with SDXL's real VAE."""

import torch
from support.known_edit import (
    KNOWN_EDITS,
    KnownEditBackend,
    create_noisy_photo,
    evaluate_known_edit,
)

from emokgedit import Editor

from ..common.console import create_parser, print_table_header, print_table_row

_PHOTO_SCALE = 4  # the photo's height, as a multiple of the backend's resolution


@torch.no_grad()
def main() -> None:
    """Print the applied fraction, tone shift and seam error of each known edit."""
    parser = create_parser(__doc__)
    parser.add_argument("--resolution", type=int, default=512)
    backend = KnownEditBackend(parser.parse_args().resolution)
    editor = Editor(backend, device="cpu")
    photo = create_noisy_photo(_PHOTO_SCALE * backend.resolution)
    print_table_header("Edit", "Applied", "Tone shift outside the mask", "Seam")
    for name, apply_edit in KNOWN_EDITS.items():
        fraction, tone_shift, seam, _ = evaluate_known_edit(editor, backend, photo, apply_edit)
        print_table_row(name, f"{fraction:.0%}", f"{tone_shift:.1f}", f"{seam:.1f}")
