"""The public `stitch` function, which blends an external tool's edit into the source photo."""

from PIL import Image

from ..imaging.conversion import to_pillow
from ..imaging.masks import validate_mask
from ..photos.loading import PhotoSource, open_photo
from ..photos.masks import open_mask
from ..stitching.crop import create_whole_frame_placement
from ..stitching.stitch import stitch_external_edit


def stitch(photo: PhotoSource, edited: PhotoSource, mask: PhotoSource | None = None) -> Image.Image:
    """Align the lower-resolution edit `edited` to `photo`, and restore full size and detail.

    With `mask`, only the pixels in and near its white area are taken from `edited`.
    """
    source, edit = open_photo(photo).buffer, open_photo(edited).pixels
    region = validate_mask(None if mask is None else open_mask(mask).values, source)
    width = edit.shape[-1]
    height = max(1, round(width * source.shape[-2] / source.shape[-1]))
    return to_pillow(
        stitch_external_edit(
            create_whole_frame_placement(source, (height, width), region, None), edit
        )
    )
