"""Fixtures for the tests that train a perception head."""

from itertools import cycle

import pytest


@pytest.fixture
def training_photo_paths(labelled_directory):
    """The photos of `labelled_directory`, overwritten so that only two of them are distinct.

    The feature cache is keyed by content, so each backbone then runs on two images instead of eight.
    """
    paths = sorted(labelled_directory.rglob("*.jpg"))
    for path, content in zip(paths, cycle([path.read_bytes() for path in paths[:2]])):
        path.write_bytes(content)
    return paths
