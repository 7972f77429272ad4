"""Parsing and validation of a user's cue sheet."""

import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.kg.schema import UserCue
from emokgedit.kg.user_cues import add_user_cues

SHEET = 'cue,emotion,type,for,weight\nmoiré-patterned,awe,texture,"cat, dog",0.9\nharbour mist,sadness,weather,,\n'
IRREGULAR_SHEET = "My cues;;\n\n Emotion ;CUE;Type;For;Weight;Notes\nAwe;Moiré-patterned;Texture;Cats, dog;0,9;x\n;;;;\nsadness;harbour  mist;weather\n"
EXPECTED_CUES = (
    UserCue("moiré-patterned", "texture", frozenset({"cat", "dog"}), "awe", 0.9),
    UserCue("harbour mist", "weather", frozenset(), "sadness", 1.0),
)


@pytest.fixture
def parse_sheet(graph, tmp_path):
    """Return a function from a sheet's text or bytes to its cues."""

    def parse_content(content):
        path = tmp_path / "cues.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return add_user_cues(graph, path).user_cues

    return parse_content


@pytest.mark.parametrize(
    "content",
    [
        SHEET.encode(),
        SHEET.replace("\n", "\r\n").encode("utf-8-sig"),
        SHEET.replace(",", "\t").replace("cat\t", "cat,").encode("utf-16"),
        IRREGULAR_SHEET.encode("cp1252"),
        SHEET.replace("0.9", "90%").replace("\n", "\r").encode(),
    ],
    ids=["utf-8", "bom-crlf", "utf-16-tabs", "cp1252-semicolons", "percentage-cr"],
)
def test_csv_dialects_parse_to_identical_cues(parse_sheet, content):
    assert parse_sheet(content) == EXPECTED_CUES


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,joy,state", "unknown emotion"),
        ("x,awe,smell", "unknown type"),
        ("x,awe,state,wug", "'wug'"),
        ("x,awe,state,,7", "weight"),
        ("x,awe,state,,heavy", "weight"),
        ("x,awe,state,,0,5", "more cells"),
        ('"x,awe,state', "unexpected end"),
    ],
)
def test_invalid_row_error_includes_line_number(graph, parse_sheet, row, message):
    with pytest.raises(EmoKGEditError, match=f"line 4: .*{message}"):
        parse_sheet(SHEET + row)
    assert graph.user_cues == ()


@pytest.mark.parametrize("weight", ["9e-01", "9,0E-1", "+.9", "90 %"])
def test_weight_accepts_spreadsheet_number_formats(parse_sheet, weight):
    [cue] = parse_sheet(f"cue;emotion;type;weight\nsalty air;awe;weather;{weight}")
    assert cue.weight == pytest.approx(0.9)


def test_renamed_cue_resolves_to_current_text(parse_sheet):
    [cue] = parse_sheet("cue,emotion,weight\na jolly carnival mood,amusement,0")
    assert (cue.text, cue.type) == ("jolly carnival mood", "mood")


def test_removed_cue_keeps_its_former_type(graph, parse_sheet):
    [cue] = parse_sheet("cue,emotion,weight\nwith a cheeky grin,amusement,1")
    assert cue.type == "expression" and cue.text not in graph.attributes


def test_cues_of_released_graph_parse_without_type_column(released_graph, parse_sheet):
    rows = "".join(f'"{text}",awe\n' for text in released_graph.attributes)
    assert len(parse_sheet(f"cue,emotion\n{rows}")) == len(released_graph.attributes)
