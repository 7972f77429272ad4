"""The Load Photo and Save Photo nodes, which preserve bit depth, colour profile and metadata.

The codecs are imported on first use, so that they do not delay ComfyUI's startup.
"""

from dataclasses import replace
from pathlib import Path

import folder_paths
from comfy_api.latest import io
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..photos.photo import Photo
from .conversions import to_image_batch, to_photos
from .link_types import PHOTO
from .outputs import OUTPUT_WRITER, create_file_entry, get_next_output_path, get_relative_name
from .schema import create_schema
from .ui_payloads import create_saved_photo_entry, create_ui_payload

_SOURCE_FORMAT = "as the source"


class EmotionLoadPhoto(io.ComfyNode):
    """Decodes files and directories of photos in ComfyUI's input directory."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        tooltip = "Press the button to choose photos. Or type files and folders of ComfyUI's input folder, one a line."
        return create_schema(
            "EmotionLoadPhoto",
            "Load Photo",
            "Loads one photo or a whole shoot, in full depth and with its true colours. The nodes after this run once for each.",
            inputs=[io.String.Input("photos", multiline=True, tooltip=tooltip)],
            outputs=[
                io.Image.Output(display_name="image", is_output_list=True),
                PHOTO.Output(display_name="source", is_output_list=True, tooltip="For Save Photo."),
            ],
        )

    @classmethod
    def fingerprint_inputs(cls, photos: str = "") -> list[tuple[str, int]]:
        """Return each path with its modification time, so that ComfyUI reloads changed files."""
        return [(str(path), path.stat().st_mtime_ns) for path in _resolve_photo_paths(photos)]

    @classmethod
    def execute(cls, photos: str) -> io.NodeOutput:
        from ..photos.reading import read_photo

        sources = [read_photo(path) for path in _resolve_photo_paths(photos)]
        if not sources:
            raise EmoKGEditError(
                "`photos` lists no photos. Press Load Photo's button to choose some."
            )
        images = [to_image_batch(source.pixels, source.opacity) for source in sources]
        return io.NodeOutput(images, sources)


class EmotionSavePhoto(io.ComfyNode):
    """Encodes images with the name, bit depth, colour profile and metadata of `source`."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionSavePhoto",
            "Save Photo",
            "Saves a photo with its source's name, depth, colour profile and metadata.",
            inputs=[
                io.Image.Input("image", tooltip="The finished photo."),
                io.String.Input(
                    "filename_prefix",
                    default="EmoKGEdit/",
                    tooltip="Under ComfyUI's output folder. The source's name and a number follow it. Takes Save Image's tokens, such as %date:yyyy-MM-dd%.",
                ),
                io.Combo.Input(
                    "format",
                    [_SOURCE_FORMAT, "jpg", "png", "tif", "webp", "heic", "avif"],
                    tooltip="With no source, PNG.",
                ),
                io.Boolean.Input(
                    "keep_location",
                    default=False,
                    tooltip="Keep the GPS position, which is otherwise dropped.",
                ),
                PHOTO.Input("source", optional=True, tooltip="From Load Photo."),
                io.String.Input(
                    "record",
                    optional=True,
                    force_input=True,
                    tooltip="From Emotion Edit, or a look. It goes into the XMP.",
                ),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        image: Tensor,
        filename_prefix: str,
        format: str,
        keep_location: bool,
        source: Photo | None = None,
        record: str = "{}",
    ) -> io.NodeOutput:
        from ..photos.writing import encode_photo

        source_path = source.path if source and source.path else Path("photo.png")
        suffix = source_path.suffix if format == _SOURCE_FORMAT else f".{format}"
        height, width = image.shape[1:3]
        panel_entries, file_entries = [], []
        for index, photo in enumerate(to_photos(image)):
            has_source_size = source and source.buffer.shape == photo.pixels.shape
            opacity = (
                source.opacity
                if source and has_source_size and photo.opacity is None
                else photo.opacity
            )
            path = get_next_output_path(
                filename_prefix, suffix, source_path.stem, width, height, index
            )
            encoded = encode_photo(
                path, photo.pixels, replace(source or photo, opacity=opacity), record, keep_location
            )
            OUTPUT_WRITER.write_file(path, encoded.content)
            panel_entries.append(
                create_saved_photo_entry(photo.thumbnail, get_relative_name(path), encoded.note)
            )
            file_entries.append(create_file_entry(path))
        return io.NodeOutput(ui=create_ui_payload(dict, panel_entries) | {"images": file_entries})


def _resolve_photo_paths(lines: str) -> list[Path]:
    """Return the photo paths for `lines`, each a file or directory inside the input directory."""
    from ..photos.formats import list_photos

    photo_paths = []
    for name in filter(None, map(str.strip, lines.splitlines())):
        path = Path(folder_paths.get_input_directory(), name)
        if Path(name).anchor or ".." in Path(name).parts or not path.exists():
            raise EmoKGEditError(
                f"`photos` lists {name!r}, which is not in ComfyUI's input directory."
            )
        photo_paths += list_photos(path) if path.is_dir() else [path]
    return photo_paths
