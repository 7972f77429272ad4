"""The file suffixes of the supported photo formats."""

from pathlib import Path

from ..core.errors import EmoKGEditError

JPEG_SUFFIXES = ".jpg", ".jpeg", ".jpe", ".jfif"
TIFF_SUFFIXES = ".tif", ".tiff"
HEIC_SUFFIXES = ".heic", ".heif", ".hif"
PHOTO_SUFFIXES = {*JPEG_SUFFIXES, *TIFF_SUFFIXES, *HEIC_SUFFIXES, ".png", ".webp", ".avif"}


def list_photos(directory: Path) -> list[Path]:
    """Return the sorted photo paths in `directory`, excluding hidden files and subdirectories."""
    return sorted(
        path
        for path in directory.iterdir()
        if path.suffix.lower() in PHOTO_SUFFIXES
        and not path.name.startswith(".")
        and path.is_file()
    )


def check_writable_format(path: Path) -> None:
    """Raise `EmoKGEditError` unless the suffix of `path` is that of a supported format."""
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        raise EmoKGEditError(
            f"{path}: the suffix {path.suffix!r} is not supported; "
            f"use one of {', '.join(sorted(PHOTO_SUFFIXES))}."
        )
