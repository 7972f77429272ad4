"""The inputs and outputs of `Editor`, as docs/python.md describes them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from skimage import data

from emokgedit import EmoKGEditError, Look

CAT = data.chelsea()


def test_manual_examples_run(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(CAT).save("photo.jpg")
    Image.fromarray(CAT[::2, ::2]).save("edited.png")
    Image.fromarray(data.rocket()).save("reference.jpg")
    manual = (pytestconfig.rootpath / "docs" / "python.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.S)), variables := {})
    assert Image.open("out.jpg").size == variables["restored"].size == (451, 300)
    assert variables["analysis"].region.shape == variables["analysis"].sky.shape == (300, 451)


def test_path_pillow_image_and_array_give_the_same_edit(editor, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(CAT)).save(path := tmp_path / "rotated.png", exif=exif)
    expected = np.array(editor.edit(CAT, "awe").image, int)
    arrays = CAT / 255, CAT.astype(np.uint16) * 257, torch.tensor(CAT)
    for photo in (path, str(path), Image.open(path), *arrays):
        assert np.abs(editor.edit(photo, "awe").image - expected).max() <= 1


def test_save_preserves_alpha_and_profile(editor, tmp_path):
    image = Image.fromarray(np.dstack([CAT, CAT[..., 0]]))
    image.info["icc_profile"] = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    result = editor.edit(image, "fear")
    result.save(tmp_path / "out.png")
    saved = Image.open(tmp_path / "out.png")
    assert saved.info["icc_profile"] == image.info["icc_profile"]
    assert np.array_equal(saved, result.image)
    assert np.array_equal(saved.getchannel("A"), CAT[..., 0])


@pytest.fixture
def existing_photo(tmp_path):
    Image.fromarray(CAT).save(path := tmp_path / "existing.png")
    return path


@pytest.mark.parametrize("role", ["path", "Pillow image", "like"])
def test_save_never_overwrites_an_input_file(editor, existing_photo, role):
    if role == "like":
        result = editor.edit(CAT, "fear", like=existing_photo)
    else:
        result = editor.edit(
            existing_photo if role == "path" else Image.open(existing_photo), "fear"
        )
    with pytest.raises(EmoKGEditError, match="is a source"):
        result.save(existing_photo, overwrite=True)
    assert [*existing_photo.parent.iterdir()] == [existing_photo]
    assert np.array_equal(Image.open(existing_photo), CAT)


def test_save_overwrites_an_unrelated_file_only_on_request(editor, existing_photo):
    result = editor.edit(CAT, "fear")
    with pytest.raises(EmoKGEditError, match="overwrite=True"):
        result.save(existing_photo)
    assert np.array_equal(Image.open(existing_photo), CAT)
    result.save(existing_photo, overwrite=True)
    assert np.array_equal(Image.open(existing_photo), result.image)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"photo": CAT.astype(float)}, r"0\.\.1"),
        ({"photo": CAT * np.nan}, r"NaN.*0\.\.1"),
        ({"photo": CAT.transpose(2, 0, 1)}, "channels last"),
        ({"photo": None}, "a path, a PIL image"),
        ({"photo": Path("nowhere.jpg")}, "no such file"),
        ({"emotion": None}, "Give an emotion"),
        ({"strength": 1.5}, "strength`? must be from 0 to 1"),
        ({"repaint": True}, "no checkpoint"),
        ({"photo": CAT[:, :302], "mask": np.eye(302, 300)}, "not the shape of the photo"),
        ({"look": "nowhere.json"}, "no such file"),
        ({"protect": np.eye(64)}, "not the shape of the photo"),
    ],
)
def test_invalid_input_raises_an_error_that_names_it(editor, keywords, message):
    with pytest.raises(EmoKGEditError, match=message):
        editor.edit(**{"photo": CAT, "emotion": "awe"} | keywords)


def test_invalid_method_argument_raises_the_public_error(editor, tmp_path):
    result = editor.edit(CAT, look=Look(warmth=1))
    for call, name in [
        (lambda: editor.render("photo.jpg"), "plan"),
        (lambda: editor.render(result.plan, "2"), "candidates"),
        (lambda: editor.finish(result.plan, CAT), "handover"),
        (lambda: editor.best([]), "results"),
        (lambda: editor.match("photo.jpg"), "photos"),
        (lambda: result.save(None), "path"),
        (lambda: result.save(tmp_path / "out.jpg", keep_location="false"), "keep_location"),
    ]:
        with pytest.raises(EmoKGEditError, match=f"`{name}`"):
            call()


def test_record_has_the_released_settings_keys(editor):
    result = editor.edit(CAT, look=Look(warmth=1), strength=np.float32(0.5), caption="Tibbles")
    record = json.loads(result.serialize_record())
    expected = {"strength": 0.5, "seed": 0, "coverage": 0, "feather": 0.008, "spare_people": False}
    assert record.items() >= (expected | {"candidates": 1, "cue_seed": 0, "masks": []}).items()
    assert "Tibbles" not in json.dumps(record)


def test_best_candidate_is_returned_with_its_own_plan(editor):
    result = editor.edit(CAT, "sadness", candidates=4)
    singles = [editor.edit(CAT, "sadness", seed=seed) for seed in range(4)]
    ranks = [(rating.gain > 0, rating.total) for rating in result.ratings]
    expected = singles[ranks.index(max(ranks))]
    assert result.plan.prompt == expected.plan.prompt and result.pixels.equal(expected.pixels)
    for rating, single in zip(result.ratings, singles, strict=True):
        assert rating.preview.equal(single.pixels)
