"""Selection of files by their suffix."""

from pathlib import Path

import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.photos.formats import check_writable_format, list_photos


def test_list_photos_excludes_hidden_files_sidecars_and_directories(tmp_path):
    photo_names = ["a.avif", "b.hif", "Été [1].JPG"]
    for name in (*photo_names, "._Été.JPG", "Été.xmp", ".DS_Store"):
        (tmp_path / name).write_text("x")
    (tmp_path / "album.jpg").mkdir()
    assert list_photos(tmp_path) == [tmp_path / name for name in photo_names]


def test_unsupported_output_suffix_is_named_in_error():
    with pytest.raises(EmoKGEditError, match=r"'\.gif' is not supported; use one of \.avif"):
        check_writable_format(Path("out.gif"))
