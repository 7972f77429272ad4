"""The paths of EmoKGEdit's cache directories."""

from pathlib import Path


def get_cache_directory(name: str) -> Path:
    """Return the path of the cache `name` in the user's cache directory, without creating it."""
    from platformdirs import user_cache_path

    return user_cache_path("emokgedit") / name
