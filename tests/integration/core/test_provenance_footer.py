"""The provenance footer in each image format."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from emokgedit import Editor, Look
from emokgedit.core.output_writer import OutputWriter
from emokgedit.photos.reading import read_photo

WRITER = OutputWriter("source", "settings")


@pytest.fixture(autouse=True)
def disable_output_index(isolate_output_list, monkeypatch):
    """Make the cache directory unusable, so that only a footer can identify an output."""
    monkeypatch.setattr(
        "emokgedit.core.output_writer.get_cache_directory", lambda _: Path(__file__, "cache")
    )


@pytest.fixture(scope="module", params=[".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def plain_path(request, tmp_path_factory):
    """An edited image without a footer."""
    path = tmp_path_factory.mktemp("footer") / f"plain{request.param}"
    result = Editor().edit(data.chelsea()[:64, :96], look=Look(warmth=1))
    path.write_bytes(result.encode_file(path, False).content)
    return path


@pytest.fixture
def output_path(plain_path, tmp_path):
    """The image of `plain_path`, written by `WRITER`."""
    WRITER.write_file(path := tmp_path / f"out{plain_path.suffix}", plain_path.read_bytes())
    return path


def test_only_image_with_footer_is_up_to_date(output_path, plain_path):
    assert WRITER.is_up_to_date(output_path) and not WRITER.is_up_to_date(plain_path)


def test_footer_does_not_match_other_source_or_settings(output_path):
    assert not OutputWriter("other", "settings").is_up_to_date(output_path)
    assert not OutputWriter("source", "other").is_up_to_date(output_path)


def test_footer_does_not_change_decoded_samples(output_path, plain_path):
    assert np.array_equal(read_photo(output_path).samples, read_photo(plain_path).samples)


def test_footer_adds_no_exiftool_warning(output_path, plain_path):
    command = ["exiftool", "-validate", "-warning", "-a"]
    expected = subprocess.check_output([*command, plain_path])
    assert subprocess.check_output([*command, output_path]) == expected


def test_flipped_bit_invalidates_footer(output_path):
    content = bytearray(output_path.read_bytes())
    content[len(content) // 2] ^= 1
    output_path.write_bytes(content)
    assert not WRITER.is_up_to_date(output_path)
