"""A blind review of the repaint's local prompts and instructions.

`sheets` writes contact sheets of the photos and their regions, and lists the prompts in cases.md.
A reviewer who has not read the lexicon writes to verdicts.json whether each prompt is usable
without changes ({"1": {"local_prompt": true, "instruction": false, "why": "..."}}). `score` prints
the acceptance rates.
"""

from pathlib import Path
from statistics import fmean

from emokgedit import Editor
from emokgedit.core.emotions import EMOTIONS
from emokgedit.imaging.resampling import resize
from emokgedit.photos.reading import read_photo

from ..common.console import create_parser
from ..common.reviews import (
    add_review_arguments,
    read_review_file,
    write_answer_key,
    write_contact_sheets,
)

_CELL_SIZE = 460  # pixels
_PHOTOS_PER_SHEET = 4  # in two rows, each photo beside its region
_OUTSIDE_BRIGHTNESS = 0.25  # of the pixels outside the region
_PROMPT_FIELDS = ("local_prompt", "instruction")


def write_review(paths: list[Path], directory: Path, case_count: int) -> None:
    """Plan `case_count` repaints of the photos at `paths`, and write the review to `directory`."""
    directory.mkdir(parents=True)
    editor, labelled_images, lines, cases = Editor(), [], [], []
    for index, path in enumerate(paths):
        photo = read_photo(path)
        mask = resize(editor.analyze(photo).located_region.small_mask, *photo.thumbnail.shape[-2:])
        highlighted = photo.thumbnail * (_OUTSIDE_BRIGHTNESS + (1 - _OUTSIDE_BRIGHTNESS) * mask)
        labelled_images.append((f"{index + 1}: photo", photo.thumbnail))
        labelled_images.append((f"{index + 1}: region", highlighted))
        lines.append(f"\n## Photo {index + 1}, on sheet {index // _PHOTOS_PER_SHEET + 1:02}\n")
        for case_index in range(len(cases), (index + 1) * case_count // len(paths)):
            emotion = EMOTIONS[case_index % len(EMOTIONS)]
            plan = editor.plan(photo, emotion, repaint=True)
            cases.append((path, emotion))
            lines.append(f"{case_index + 1}. {emotion}")
            lines += [f"   - {field}: {getattr(plan, field)}" for field in _PROMPT_FIELDS]
    write_contact_sheets(directory, labelled_images, _PHOTOS_PER_SHEET, 2, _CELL_SIZE)
    (directory / "cases.md").write_text("\n".join(lines), "utf-8")
    write_answer_key(directory, cases)


def score_review(directory: Path) -> None:
    """Print each rejected case of the review in `directory`, and the acceptance rates."""
    key, verdicts = (read_review_file(directory, name) for name in ("key.json", "verdicts.json"))
    for number, (photo_name, emotion) in key.items():
        if not all(verdicts[number][field] for field in _PROMPT_FIELDS):
            print(f"{photo_name}, {emotion}: {verdicts[number]['why']}")
    for field in _PROMPT_FIELDS:
        print(f"{field}: {fmean(verdicts[number][field] for number in key):.0%} of {len(key)}")


def main() -> None:
    """Write the review's sheets, or score the completed review."""
    parser = create_parser(__doc__)
    add_review_arguments(parser)
    parser.add_argument("--cases", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.action == "sheets":
        write_review(arguments.photos, arguments.directory, arguments.cases)
    else:
        score_review(arguments.directory)
