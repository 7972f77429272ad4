"""Training of the UNet that shape_edits and the tests use: about 40 minutes on two cores."""

from pathlib import Path

import torch
from safetensors.torch import save
from support.shapes.model import WEIGHTS_PATH, ShapesModel
from support.shapes.training import train_model

from emokgedit.core.atomic_write import write_atomically

from ..common.console import create_parser

# One weight for each phase. Without the detail term the model learns shapes and colours but hardly
# any texture, which is a small part of the error.
_DETAIL_WEIGHTS = (0.0, 4.0)


def main() -> None:
    """Train a `ShapesModel` in two phases, and save its weights in float16."""
    parser = create_parser(__doc__)
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    parser.add_argument("--steps", type=int, default=4000, help="steps in each phase")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    model = ShapesModel()
    for phase_index, detail_weight in enumerate(_DETAIL_WEIGHTS):
        train_model(model, arguments.steps, detail_weight, seed=phase_index)
    weights = {name: value.half().contiguous() for name, value in model.state_dict().items()}
    write_atomically(arguments.output, save(weights))
