"""Removal of the tags that are not valid for an edit."""

import numpy as np
import pyvips
from support.photo_files import copy_photo, create_sample_image


def test_source_thumbnail_is_removed(tmp_path):
    samples = np.array(create_sample_image())
    image = pyvips.Image.new_from_array(samples, interpretation="srgb").copy()
    thumbnail = image.resize(0.25).write_to_buffer(".jpg", keep="none")
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", thumbnail)
    image.set_type(pyvips.GValue.gstr_type, "exif-ifd0-Make", "Maker")
    image.write_to_file(str(tmp_path / "in.jpg"))
    assert thumbnail in (tmp_path / "in.jpg").read_bytes()
    copy_photo(tmp_path / "in.jpg", tmp_path / "out.jpg")
    assert thumbnail not in (tmp_path / "out.jpg").read_bytes()
