"""A blind review of edits without a checkpoint.

`sheets` writes contact sheets that do not show the target emotions. The reviewer first writes a
guess for each edit to guesses.json ({"1": "awe"}). The reviewer then reads key.json, and writes to
verdicts.json whether each edit could be delivered to a client who requested that emotion
({"1": {"deliver": true, "why": "..."}}). `score` accepts an edit if it is deliverable and the
guess has the target's polarity.
"""

import random
from pathlib import Path
from statistics import fmean

from torch import Tensor

from emokgedit import Editor
from emokgedit.core.emotions import EMOTIONS, POSITIVE
from emokgedit.imaging.buffers import to_tensor
from emokgedit.imaging.resampling import downscale
from emokgedit.photos.reading import read_photo

from ..common.console import create_parser, print_table_header, print_table_row
from ..common.reviews import (
    add_review_arguments,
    read_review_file,
    write_answer_key,
    write_contact_sheets,
)

_CELL_SIZE = 430  # pixels
_EDITS_PER_SHEET = 2
_VIEW_NAMES = ("source", "edit", "edit at 100%")


def render_views(editor: Editor, path: Path, emotion: str) -> list[Tensor]:
    """Return the source, the edit and a full-resolution crop of the edit, each [3, H, W]."""
    photo = read_photo(path)
    edit = to_tensor(editor.edit(photo, emotion).buffer)
    top, left = (max(0, (size - _CELL_SIZE) // 2) for size in edit.shape[-2:])
    crop = edit[:, top // 2 :, left:][:, :_CELL_SIZE, :_CELL_SIZE].clone()
    return [downscale(photo.pixels, _CELL_SIZE), downscale(edit, _CELL_SIZE), crop]


def write_review(paths: list[Path], directory: Path, emotions_per_photo: int, seed: int) -> None:
    """Edit the photos at `paths`, and write the shuffled sheets and their key to `directory`."""
    directory.mkdir(parents=True)
    rng, editor = random.Random(seed), Editor()
    rng.shuffle(paths)
    cases = [
        (path, EMOTIONS[(index * emotions_per_photo + offset) % len(EMOTIONS)])
        for index, path in enumerate(paths)
        for offset in range(emotions_per_photo)
    ]
    rendered_cases = [(case, render_views(editor, *case)) for case in cases]
    rng.shuffle(rendered_cases)
    labelled_images = [
        (f"{number}: {name}", view)
        for number, (_, views) in enumerate(rendered_cases, 1)
        for name, view in zip(_VIEW_NAMES, views, strict=True)
    ]
    write_contact_sheets(directory, labelled_images, len(_VIEW_NAMES), _EDITS_PER_SHEET, _CELL_SIZE)
    write_answer_key(directory, [case for case, _ in rendered_cases])


def score_review(directory: Path) -> None:
    """Print each rejected edit of the review in `directory`, and the acceptance rates."""
    key, guesses, verdicts = (
        read_review_file(directory, name) for name in ("key.json", "guesses.json", "verdicts.json")
    )
    rows = []
    for number, (photo_name, emotion) in sorted(key.items(), key=lambda item: item[1][::-1]):
        guess, verdict = guesses[number], verdicts[number]
        is_accepted = verdict["deliver"] and (guess in POSITIVE) == (emotion in POSITIVE)
        rows.append((emotion, is_accepted, guess == emotion))
        if not is_accepted:
            print(f"{emotion}, {photo_name}, guessed as {guess}: {verdict['why']}")
    print_table_header("Emotion", "Edits", "Accepted", "Guessed exactly")
    for name in (*EMOTIONS, "all"):
        if selected_rows := [row for row in rows if name in (row[0], "all")]:
            _, accepted, exact = zip(*selected_rows, strict=True)
            print_table_row(name, len(accepted), f"{fmean(accepted):.0%}", f"{fmean(exact):.0%}")


def main() -> None:
    """Write the review's sheets, or score the completed review."""
    parser = create_parser(__doc__)
    add_review_arguments(parser)
    parser.add_argument("--each", type=int, default=len(EMOTIONS), help="emotions per photo")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.action == "sheets":
        write_review(arguments.photos, arguments.directory, arguments.each, arguments.seed)
    else:
        score_review(arguments.directory)
