"""Readers for optional statistics from public datasets, which supplement the training photos."""

from pathlib import Path

from ...core.csv_io import read_table
from ...core.emotions import EMOTIONS
from ...core.errors import EmoKGEditError


def read_gqa_attributes(path: Path) -> dict[str, set[str]]:
    """Return GQA's annotated attributes for each object name, from the CSV file `path`."""
    attributes: dict[str, set[str]] = {}
    for _, row in read_table(path, ("object", "attribute")):
        attributes.setdefault(row["object"].lower(), set()).add(row["attribute"].lower())
    return attributes


def read_emoset_counts(path: Path) -> dict[tuple[str, str], int]:
    """Return the number of EmoSet photos for each (node type, name), from the CSV file `path`.

    The counts are summed over emotions. Per-emotion counts relate subjects to emotions (cemeteries
    to sadness), and an edit changes attributes, not subjects.
    """
    totals = {}
    for line_number, row in read_table(path, ("kind", "name", *EMOTIONS)):
        for emotion in EMOTIONS:
            if not row[emotion].isdecimal():
                raise EmoKGEditError(
                    f"{path}, line {line_number}: `{emotion}` must be a non-negative integer, "
                    f"got {row[emotion]!r}."
                )
        total = sum(int(row[emotion]) for emotion in EMOTIONS)
        totals[row["kind"].lower(), row["name"].lower()] = total
    return totals
