"""Parsing of the results file, and resolution of its paths."""

import json
from pathlib import Path

import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.evaluation.results import read_edit_records

RELATIVE_RECORD = json.dumps({"path": "cat.png", "output": "cat.png", "emotion": "awe"})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """A working directory with two empty files in `in/`, since parsing decodes no photo."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in ("cat.png", "Café 1.JPG"):
        Path("in", name).touch()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_parsing_ignores_encoding_key_case_and_whitespace(encoding):
    record = {"path": "in/cat.png", "output": "in/Café 1.JPG", "emotion": "awe"}
    Path("canonical.jsonl").write_text(json.dumps(record))
    text = '\r\n{"Path": "in/cat.png", "OUTPUT": "in/Café 1.JPG", "emotion": " Awe"}\r\n\r\n'
    Path("variant.jsonl").write_bytes(text.encode(encoding))
    assert read_edit_records(Path("variant.jsonl")) == read_edit_records(Path("canonical.jsonl"))


def test_relative_path_resolves_against_results_directory():
    (results_path := Path("in/results.jsonl")).write_text(RELATIVE_RECORD)
    [record], _ = read_edit_records(results_path)
    assert record.source == Path("in/cat.png")


def test_ambiguous_relative_path_is_rejected():
    (results_path := Path("in/results.jsonl")).write_text(RELATIVE_RECORD)
    Path("cat.png").touch()
    with pytest.raises(EmoKGEditError, match="both in the working directory and in"):
        read_edit_records(results_path)
