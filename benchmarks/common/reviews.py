"""The arguments and files that the blind reviews share."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

from torch import Tensor

from emokgedit.imaging.contact_sheet import make_contact_sheet
from emokgedit.imaging.conversion import to_pillow


def add_review_arguments(parser: ArgumentParser) -> None:
    """Add the positional arguments `action`, `directory` and `photos` to `parser`."""
    parser.add_argument("action", choices=["sheets", "score"])
    parser.add_argument("directory", type=Path, help="created by `sheets`, and read by `score`")
    parser.add_argument("photos", type=Path, nargs="*")


def write_contact_sheets(
    directory: Path,
    labelled_images: Sequence[tuple[str, Tensor]],
    column_count: int,
    row_count: int,
    cell_size: int,
) -> None:
    """Write `labelled_images` to `directory` as the contact sheets 01.png, 02.png and so on."""
    for number, cells in enumerate(batched(labelled_images, column_count * row_count), 1):
        labels, images = [label for label, _ in cells], [image for _, image in cells]
        sheet = make_contact_sheet(images, labels, column_count, cell_size)
        to_pillow(sheet).save(directory / f"{number:02}.png")


def write_answer_key(directory: Path, cases: Sequence[tuple[Path, str]]) -> None:
    """Write key.json, which maps each case number to its photo's name and target emotion."""
    key = {number: [path.stem, emotion] for number, (path, emotion) in enumerate(cases, 1)}
    (directory / "key.json").write_text(json.dumps(key))


def read_review_file(directory: Path, name: str) -> dict[str, Any]:
    """Return the entries of the JSON file `name` in `directory`, by case number."""
    return json.loads((directory / name).read_text("utf-8"))
