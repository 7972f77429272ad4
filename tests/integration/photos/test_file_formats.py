"""Round trips through every codec, including the slow HEVC and AV1 encoders."""

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
import torch
from PIL import ExifTags, Image
from support.metadata_files import SUFFIXES
from support.photo_files import (
    SRGB_TO_REC2020,
    compute_mean_error,
    copy_photo,
    create_sample_image,
    decode_srgb,
    encode_pq,
)

from emokgedit import Look
from emokgedit.core.errors import EmoKGEditError
from emokgedit.imaging.colour import linear_to_srgb
from emokgedit.photos.reading import read_photo
from emokgedit.photos.writing import encode_photo

pillow_heif.register_heif_opener()

CAPTURE_TIME = "2020:01:02 03:04:05"
SRGB_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
HDR_RAMP = np.geomspace(0.05, 4, 256)  # linear light, in which white is 1


@pytest.fixture(scope="module", params=SUFFIXES)
def rotated_round_trip(request, tmp_path_factory):
    """A photo that was read from a file with EXIF orientation 6, and the PIL image of its copy."""
    directory, suffix, exif = tmp_path_factory.mktemp("rotated"), request.param, Image.Exif()
    source_path, output_path = directory / f"in{suffix}", directory / f"out{suffix}"
    exif.update({ExifTags.Base.Make: "Maker", ExifTags.Base.Orientation: 6})
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: CAPTURE_TIME}
    options = {} if suffix == ".tif" else {"quality": 98}
    rotated = create_sample_image().transpose(Image.Transpose.ROTATE_90)
    rotated.save(source_path, exif=exif.tobytes(), **options)
    photo = copy_photo(source_path, output_path, record='{"emotion": "<awe>"}')
    with Image.open(output_path) as output:
        output.getexif().get_ifd(ExifTags.IFD.Exif)  # Pillow closes a TIFF once it loads the pixels
        yield photo, output


def test_exif_orientation_is_applied_on_read(rotated_round_trip):
    photo, _ = rotated_round_trip
    assert compute_mean_error(photo.pixels, create_sample_image()) < 2


def test_output_is_upright_with_default_orientation(rotated_round_trip):
    photo, output = rotated_round_trip
    assert output.getexif().get(ExifTags.Base.Orientation, 1) == 1
    assert compute_mean_error(photo.pixels, output) < 2


def test_camera_exif_is_preserved(rotated_round_trip):
    exif = rotated_round_trip[1].getexif()
    assert exif[ExifTags.Base.Make] == "Maker"
    assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] == CAPTURE_TIME


def test_record_is_escaped_in_xmp(rotated_round_trip):
    assert b'{"emotion": "&lt;awe&gt;"}' in rotated_round_trip[1].info["xmp"]


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
def test_heif_output_has_more_than_8_bits(tmp_path, suffix):
    ramp = np.linspace(20000, 24000, 256).astype(np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", np.tile(ramp[:, None], (64, 1, 3)), photometric="rgb")
    photo = copy_photo(tmp_path / "in.tif", output_path := tmp_path / f"out{suffix}")
    output_pixels = read_photo(output_path).pixels
    assert (output_pixels - photo.pixels).abs().max() < 1 / 255
    assert len(output_pixels.unique()) > 30  # 8 bits would give 16 levels


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_wide_gamut_colours_and_profile_are_preserved(tmp_path, suffix):
    image = create_sample_image()
    srgb_image = pyvips.Image.new_from_array(np.array(image), interpretation="srgb")
    p3_image = srgb_image.icc_transform("p3", input_profile="srgb")
    profile, samples = p3_image.get("icc-profile-data"), p3_image.numpy()
    assert np.abs(samples.astype(int) - np.array(image)).mean() > 2
    Image.fromarray(samples).save(tmp_path / "in.png", icc_profile=profile)
    photo = copy_photo(tmp_path / "in.png", output_path := tmp_path / f"out{suffix}", gain=0.8)
    assert compute_mean_error(photo.pixels, image) < 0.6
    with Image.open(output_path) as output:
        assert output.info["icc_profile"] == profile
    assert (read_photo(output_path).pixels - 0.8 * photo.pixels).abs().mean() < 2 / 255


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncated_file_is_rejected(tmp_path, suffix):
    create_sample_image().save(path := tmp_path / f"partial{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EmoKGEditError, match=r"partial.*damaged"):
        read_photo(path)


def test_failed_write_leaves_existing_file_unchanged(editor, tmp_path):
    Image.new("RGB", (17000, 2)).save(tmp_path / "wide.png")  # exceeds WebP's maximum width
    (output_path := tmp_path / "out.webp").write_text("old")
    result = editor.edit(tmp_path / "wide.png", look=Look(saturation=-0.5))
    with pytest.raises(EmoKGEditError, match="Cannot write"):
        result.save(output_path, overwrite=True)
    assert output_path.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def write_heif(path, signal, primaries, transfer):
    """Write `signal` [H, W, 3] in 0..1 with 10 bits, CICP code points and no ICC profile."""
    if path.suffix == ".avif":
        samples = np.rint(signal * 1023).astype(np.uint16)
        options = {"primaries": primaries, "transfer": transfer, "matrix": 6, "level": 99}
        path.write_bytes(imagecodecs.avif_encode(samples, bitspersample=10, **options))
    else:
        content, size = np.rint(signal * 65535).astype(np.uint16).tobytes(), signal.shape[1::-1]
        options = {"color_primaries": primaries, "transfer_characteristics": transfer}
        pillow_heif.encode("RGB;16", size, content, path, quality=98, chroma=444, **options)
    return path


def encode_hlg(linear):
    """Apply the inverse OOTF and the HLG transfer function to `linear`, in which 1 is 203 nits."""
    display_light = linear * 0.203
    luminance = display_light @ [0.2627, 0.678, 0.0593] + 1e-9
    scene_light = display_light * luminance[..., None] ** (-0.2 / 1.2)
    log_segment = 0.17883277 * np.log(np.maximum(12 * scene_light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene_light <= 1 / 12, np.sqrt(3 * scene_light), log_segment)


@pytest.mark.parametrize("suffix", [".hif", ".avif"])
@pytest.mark.parametrize(
    ("code_points", "matrix", "encode_transfer"),
    [
        ((12, 13), SRGB_TO_P3, lambda linear: linear_to_srgb(torch.tensor(linear)).numpy()),
        ((9, 16), SRGB_TO_REC2020, encode_pq),
        ((9, 18), SRGB_TO_REC2020, encode_hlg),
    ],
    ids=["P3", "PQ", "HLG"],
)
def test_cicp_colours_are_preserved(tmp_path, suffix, code_points, matrix, encode_transfer):
    (image := create_sample_image()).paste("white", (0, 0, 24, 24))
    signal = encode_transfer(decode_srgb(np.array(image) / 255) @ matrix.T)
    source_path = write_heif(tmp_path / f"in{suffix}", signal, *code_points)
    photo = copy_photo(source_path, output_path := tmp_path / f"out{suffix}")
    assert compute_mean_error(photo.pixels, image) < 1.5 and photo.pixels[:, 8, 8].min() > 0.98
    assert compute_mean_error(read_photo(output_path).pixels, image) < 2


@pytest.fixture(scope="module")
def hdr_photo(tmp_path_factory):
    """A PQ photo of `HDR_RAMP`."""
    signal = encode_pq(np.tile(HDR_RAMP[:, None], (64, 1, 3)))
    return read_photo(write_heif(tmp_path_factory.mktemp("hdr") / "in.avif", signal, 9, 16))


def test_tone_mapping_compresses_only_highlights(hdr_photo):
    linear = decode_srgb(hdr_photo.pixels[1, 32].numpy())
    assert linear[:150] == pytest.approx(HDR_RAMP[:150], rel=0.04)
    assert linear[175] < linear[200] < linear[240] <= 1


def test_loss_of_hdr_range_is_reported(hdr_photo, tmp_path):
    assert "HDR" in encode_photo(tmp_path / "out.jpg", hdr_photo.pixels, hdr_photo, "").note
