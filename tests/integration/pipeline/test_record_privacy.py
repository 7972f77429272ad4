"""The XMP record of a saved edit must not disclose the user's text or file names."""

import json
from pathlib import Path

import pytest
from PIL import Image
from skimage import data

from emokgedit import Editor, __version__
from emokgedit.photos.metadata import RECORD_KEY
from emokgedit.photos.reading import read_photo


@pytest.mark.parametrize(
    "options",
    [
        {"caption": "Zelda's cat"},
        {"prompt": "Zelda's cat"},
        {"pin": "thick fog over Zelda's house, Zelda's hat"},
        {"ban": "zelda", "negative": "zelda"},
        {"emotion": "lonely like Zelda"},
        {"mask": "zelda.png", "like": "zelda.png"},
        {"cues": "zelda.csv"},
    ],
    ids=lambda options: " ".join(options),
)
def test_record_omits_user_text_and_file_names(perceiver, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(data.chelsea()[..., 0]).save("zelda.png")
    Path("zelda.csv").write_text("cue,emotion,type\nwith Zelda's collar,sadness,state\n")
    options = {"emotion": "sadness"} | options
    editor = Editor(cues=options.pop("cues", None), perceiver=perceiver)
    handover = editor.hand_over(editor.plan(data.chelsea(), instruct=True, **options), 64)
    editor.finish(handover, handover.image).save("out.png")
    text = read_photo(Path("out.png")).metadata.get_value(RECORD_KEY)
    record = json.loads(text)
    assert "zelda" not in text.lower()
    assert record["release"] == __version__ and record["cues"] and record["look"]["version"] == 3
