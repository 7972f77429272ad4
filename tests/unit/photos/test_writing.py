"""Preservation of bit depth, alpha and colour space in the output file."""

import io

import imagecodecs
import numpy as np
import pytest
import pyvips
import tifffile
from PIL import ExifTags, Image, ImageCms
from support.photo_files import compute_mean_error, copy_photo, create_sample_image, decode_srgb

from emokgedit.photos.reading import read_photo

SRGB_TO_ADOBE_RGB = np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channel_count", [3, 4])
def test_16_bit_samples_and_alpha_round_trip_exactly(tmp_path, suffix, channel_count):
    samples = np.random.default_rng(0).integers(0, 65536, (20, 30, channel_count), np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", samples, photometric="rgb", compression="zlib")
    copy_photo(tmp_path / "in.tif", output_path := tmp_path / f"out{suffix}")
    assert np.array_equal(imagecodecs.imread(output_path), samples)


def test_colours_outside_srgb_gamut_round_trip_exactly(tmp_path):
    p3_image = pyvips.Image.black(1, 1, bands=3).icc_transform("p3", input_profile="srgb")
    profile = p3_image.get("icc-profile-data")
    Image.new("RGB", (8, 8), (0, 255, 0)).save(tmp_path / "in.png", icc_profile=profile)
    photo = copy_photo(tmp_path / "in.png", tmp_path / "out.png")
    assert np.array_equal(read_photo(tmp_path / "out.png").samples, photo.samples)


def test_exif_adobe_rgb_colours_are_preserved(tmp_path):
    image, exif = create_sample_image(), Image.Exif()
    signal = (decode_srgb(np.array(image) / 255) @ SRGB_TO_ADOBE_RGB.T) ** (256 / 563)
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 65535, ExifTags.IFD.Interop: {1: "R03"}}
    Image.fromarray(np.rint(signal * 255).astype(np.uint8)).save(
        tmp_path / "in.jpg", exif=exif, quality=100, subsampling=0
    )
    photo = copy_photo(tmp_path / "in.jpg", tmp_path / "out.png")
    output = Image.open(tmp_path / "out.png")
    srgb_output = ImageCms.profileToProfile(
        output, io.BytesIO(output.info["icc_profile"]), ImageCms.createProfile("sRGB")
    )
    assert compute_mean_error(photo.pixels, image) < 1
    assert compute_mean_error(photo.pixels, srgb_output) < 1.5


def test_transparent_pixels_become_white_in_jpeg(tmp_path):
    samples = np.array(create_sample_image().convert("RGBA"))
    samples[:48, :, 3] = 0
    Image.fromarray(samples).save(tmp_path / "in.png")
    copy_photo(tmp_path / "in.png", tmp_path / "out.jpg")
    assert np.array(Image.open(tmp_path / "out.jpg"))[:40].min() > 250
