"""The grid layout of a contact sheet."""

from support.photo_files import create_noise_image

from emokgedit.imaging.contact_sheet import make_contact_sheet


def test_images_wrap_after_column_count():
    images = create_noise_image(30, 20)[:].split(10, 1)
    sheet = make_contact_sheet(images, [], column_count=2)
    assert sheet.shape == (3, 38, 58)
    for image, (top, left) in zip(images, [(6, 6), (6, 32), (22, 6)], strict=True):
        assert sheet[:, top : top + 10, left : left + 20].equal(image)
