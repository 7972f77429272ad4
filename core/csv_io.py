"""Read the CSV dialects that spreadsheets save, and escape cells against formula injection."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from .errors import EmoKGEditError
from .text_files import read_text

_DELIMITERS = ",;\t|"  # tried in this order
_FORMULA_PREFIXES = ("=", "+", "-", "@")
_MAX_FILE_MEGABYTES = 20  # the whole file is decoded in memory


def read_table(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Return the line number and the cells, by column name, of each data row of `path`.

    The header is the row that has all `required` column names. Title rows above the header and
    blank rows are skipped.
    """
    text = read_text(path, max_megabytes=_MAX_FILE_MEGABYTES)
    for delimiter in _DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, strict=True, skipinitialspace=True
        )
        header: list[str] = []
        rows = []
        try:
            for row in reader:
                cells = [" ".join(cell.split()) for cell in row]
                column_names = [cell.lower() for cell in cells]
                if set(required) <= set(column_names):
                    header = column_names
                elif header and any(cells[len(header) :]):
                    raise csv.Error(
                        f"more cells than columns; quote any cell that contains {delimiter!r}"
                    )
                elif header and any(cells):
                    padded_cells = cells + [""] * len(header)
                    rows.append((reader.line_num, dict(zip(header, padded_cells, strict=False))))
        except csv.Error as error:
            if header:
                raise EmoKGEditError(f"{path}, line {reader.line_num}: {error}.") from error
        if header:
            if duplicates := [name for name in header if name and header.count(name) > 1]:
                raise EmoKGEditError(f"{path} has two columns named {duplicates[0]}.")
            return rows
    raise EmoKGEditError(
        f"{path} must be a CSV file with a header row that has {', '.join(required)}."
    )


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
