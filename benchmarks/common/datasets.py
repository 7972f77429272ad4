"""Arguments and loaders for the labelled photos and the before-and-after pairs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched
from pathlib import Path

import transformers
from PIL import Image
from torch import Tensor

from emokgedit import Editor
from emokgedit.core.user_cache import get_cache_directory
from emokgedit.evaluation.judge import JudgeHead
from emokgedit.perception.perceiver import BATCH_SIZE
from emokgedit.photos.photo import Photo
from emokgedit.photos.reading import read_photo
from emokgedit.training.feature_cache import FeatureCache
from emokgedit.training.labelled_dataset import read_labelled_directory

PAIR_SIZE = 384  # pixels; each image of a pair is resized to a square of this size


def add_labelled_photo_arguments(parser: ArgumentParser, photos_per_emotion: int) -> None:
    """Add the arguments that `EvaluationContext` reads to `parser`."""
    parser.add_argument(
        "data", type=Path, help="contains train/ and dev/, each with one directory per emotion"
    )
    parser.add_argument("--split", default="dev")
    parser.add_argument("--per-emotion", type=int, default=photos_per_emotion, metavar="N")


class EvaluationContext:
    """A class-balanced sample of labelled photos, with an editor, a feature cache and the judge."""

    def __init__(self, arguments: Namespace) -> None:
        transformers.logging.disable_progress_bar()
        split = read_labelled_directory(arguments.data / arguments.split)
        self.paths, self.labels = split.sample_balanced(arguments.per_emotion)
        self.editor = Editor()
        self.feature_cache = FeatureCache(get_cache_directory("features"), self.editor.models)

    def iterate_photos(self) -> Iterator[Photo]:
        """Yield the sampled photos, after running perception on them in batches."""
        for paths in batched(self.paths, BATCH_SIZE):
            photos = [read_photo(path) for path in paths]
            self.editor.perceive(photos)
            yield from photos

    def predict_emotions(self, images: Sequence[Tensor]) -> Tensor:
        """Return the judge's probabilities [N, 8] for `images`, each [3, H, W] in 0..1."""
        return self._judge.predict_probabilities(self.editor.models, images)

    @cached_property
    def _judge(self) -> JudgeHead:
        return JudgeHead.from_file()


def add_pairs_argument(parser: ArgumentParser) -> None:
    """Add the positional argument `pairs`, a directory for `load_edit_pairs`, to `parser`."""
    parser.add_argument("pairs", type=Path, help="contains NAME-before.webp and NAME-after.webp")


def load_edit_pairs(directory: Path) -> dict[str, tuple[Image.Image, Image.Image]]:
    """Return the source image and the edited image of each pair in `directory`, by name."""

    def load_image(name: str, suffix: str) -> Image.Image:
        image = Image.open(directory / f"{name}-{suffix}.webp")
        return image.convert("RGB").resize((PAIR_SIZE, PAIR_SIZE))

    paths = sorted(directory.glob("*-before.webp"))
    names = [path.name.removesuffix("-before.webp") for path in paths]
    return {name: (load_image(name, "before"), load_image(name, "after")) for name in names}
