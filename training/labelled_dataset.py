"""A dataset of photos, each labelled with the emotion that its directory is named after."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from torch import Tensor, tensor

from ..core.emotions import EMOTIONS
from ..core.errors import EmoKGEditError
from ..photos.formats import list_photos


class LabelledPhotos(NamedTuple):
    """The paths of N photos, with an emotion label for each."""

    paths: list[Path]
    labels: Tensor  # [N], indices into EMOTIONS

    def sample_balanced(self, max_per_emotion: int) -> LabelledPhotos:
        """Return at most `max_per_emotion` photos of each emotion, at evenly spaced indices."""
        indices: list[int] = []
        for label in range(len(EMOTIONS)):
            label_indices = (self.labels == label).nonzero().flatten().tolist()
            count = min(max_per_emotion, len(label_indices))
            indices += [label_indices[step * len(label_indices) // count] for step in range(count)]
        return LabelledPhotos([self.paths[index] for index in indices], self.labels[indices])


def read_labelled_directory(root: Path, is_usable: Callable[[Path], bool] = bool) -> LabelledPhotos:
    """List the photos that satisfy `is_usable` in the per-emotion subdirectories of `root`.

    If `root` has EmoSet's layout, the subdirectories are read from `root/image`.
    """
    if not root.is_dir():
        raise EmoKGEditError(f"{root}: no such directory.")
    if (root / "image").is_dir():
        root = root / "image"
    samples = [
        (photo_path, EMOTIONS.index(name))
        for directory in sorted(root.iterdir(), key=lambda path: path.name.lower())
        if (name := directory.name.strip().lower()) in EMOTIONS and directory.is_dir()
        for photo_path in filter(is_usable, list_photos(directory))
    ]
    labels = [label for _, label in samples]
    if missing_emotions := [name for label, name in enumerate(EMOTIONS) if label not in labels]:
        raise EmoKGEditError(
            f"{root} needs a subdirectory of photos for each emotion; there are none for "
            f"{', '.join(missing_emotions)}."
        )
    return LabelledPhotos([photo_path for photo_path, _ in samples], tensor(labels))
