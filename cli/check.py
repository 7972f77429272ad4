"""The `check` command: test a checkpoint on a few photos and write a contact sheet."""

from argparse import Namespace
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
from skimage import data

from .. import __version__
from ..core.emotions import Target
from ..core.errors import EmoKGEditError
from ..core.output_writer import get_file_identities
from ..evaluation.checkpoint_check import (
    CHANGE_SCALE_NOTE,
    SAMPLE_EMOTIONS,
    render_check_sheet,
    run_check_edit,
)
from ..photos.loading import open_photo
from ..photos.writing import encode_png
from ..pipeline.option_types import OptionGroup
from ..pipeline.options import EditOptions, list_options
from .options import create_editor, get_argument_values
from .outputs import create_writer
from .reporting import Failure

_MAX_PHOTO_COUNT = 16  # bounds the height of the sheet


def check_checkpoint(arguments: Namespace) -> int:
    """Edit each photo with `arguments.checkpoint`, write the sheet and return the exit status."""
    if arguments.output.suffix.lower() != ".png":
        raise EmoKGEditError(f"--output must end in .png, got {arguments.output}.")
    if len(arguments.paths) > _MAX_PHOTO_COUNT:
        raise EmoKGEditError(
            f"`check` accepts at most {_MAX_PHOTO_COUNT} photos, got {len(arguments.paths)}."
        )
    option_names = "mode", *list_options(OptionGroup.REPAINT)
    options = {"mode": EditOptions.mode} | get_argument_values(arguments, *option_names)
    setting_names = "checkpoint", "paths", "emotion", "precision", *option_names
    # A sheet that was made with another checkpoint or other settings must not be replaced.
    writer = create_writer(arguments, Path(), *setting_names, is_explicit_path=False)
    writer = replace(writer, inputs=get_file_identities(arguments.paths))
    writer.check_file(arguments.output)
    photos = [(path.name, open_photo(path)) for path in arguments.paths]
    photos = photos or [(name, open_photo(getattr(data, name)())) for name in SAMPLE_EMOTIONS]
    editor = create_editor(arguments)
    _ = editor.backend  # loaded first, so that an invalid checkpoint fails early
    editor.perceive(photo for _, photo in photos)
    title = _format_title(Path(arguments.checkpoint), editor.models.device, options)
    heading = [title, CHANGE_SCALE_NOTE]
    print(*heading, sep="\n")
    edits = []
    for (name, photo), default_emotion in zip(photos, cycle(SAMPLE_EMOTIONS.values())):
        emotion = arguments.emotion or Target.parse(default_emotion)
        try:
            edits.append(run_check_edit(editor, name, photo, emotion, **options))
        except (MemoryError, RuntimeError) as error:
            raise EmoKGEditError(Failure.from_error(Path(name), error).message) from error
        print("", *edits[-1].lines, sep="\n", flush=True)
    writer.write_file(arguments.output, encode_png(render_check_sheet(heading, edits)))
    print(f"\nThe sheet is {arguments.output}")
    return 0


def _format_title(checkpoint: Path, device: torch.device, options: dict[str, Any]) -> str:
    """Return one line with the versions, `checkpoint`, `device` and the non-empty `options`."""
    device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    settings = ", ".join(f"{name} {value}" for name, value in options.items() if value)
    return (
        f"EmoKGEdit {__version__}: {checkpoint.name} on {device_name}, "
        f"torch {torch.__version__}; {settings}"
    )
