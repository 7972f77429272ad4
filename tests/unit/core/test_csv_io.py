"""Reading CSV dialects and escaping formulas."""

import pytest

from emokgedit.core.csv_io import escape_formula, read_table
from emokgedit.core.errors import EmoKGEditError


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_read_table_detects_delimiter_and_skips_title_and_blank_rows(tmp_path, delimiter):
    path = tmp_path / "table.csv"
    path.write_text("Title\nCue,Emotion\n\nfog,fear\nrain\n".replace(",", delimiter))
    assert read_table(path, ["cue", "emotion"]) == [
        (4, {"cue": "fog", "emotion": "fear"}),
        (5, {"cue": "rain", "emotion": ""}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\nfog\n", "header row that has cue"),
        ("cue,cue\nfog,rain\n", "two columns named cue"),
        ("cue\nfog,rain\n", "line 2: more cells than columns"),
    ],
)
def test_read_table_rejects_malformed_file(tmp_path, text, message):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(EmoKGEditError, match=message):
        read_table(path, ["cue"])


@pytest.mark.parametrize(("text", "expected"), [(" =1+1", "' =1+1"), ("a=b", "a=b")])
def test_escape_formula_prefixes_only_formulas(text, expected):
    assert escape_formula(text) == expected
