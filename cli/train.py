"""The `train` and `concepts` commands."""

import json
import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from ..core.errors import EmoKGEditError
from ..core.user_cache import get_cache_directory
from ..evaluation.judge import JudgeHead, extract_resnet_features
from ..evaluation.networks import RESNET
from ..networks.models import IMAGE_ENCODER, LARGE_IMAGE_ENCODER, REGION_BACKBONE
from ..perception.backbones import encode_images_large
from ..perception.emotion.solver import SolverInput
from ..perception.heads import serialize_head
from ..training.concepts import compute_object_attention, rank_emotional_concepts
from ..training.detections import iterate_detections
from ..training.feature_cache import FeatureCache
from ..training.judge import fit_judge
from ..training.labelled_dataset import LabelledPhotos, read_labelled_directory
from ..training.layers.fitting import LAYER_PHOTOS_PER_EMOTION, train_segmentation_head
from ..training.mask_refiner import MASK_REFINER_PHOTOS_PER_EMOTION, train_mask_refiner
from ..training.recogniser import build_solver_inputs, train_recogniser
from ..training.region import REGION_PHOTOS_PER_EMOTION, train_region_decoder
from .options import create_editor
from .outputs import create_writer
from .reporting import print_error

_CONCEPT_COUNT = 10  # printed for each emotion
_TRAINING_SETTINGS = ("per_emotion", "recogniser", "graph", "heads", "credit", "surveyed")


class TrainingContext:
    """The state shared by the dataset commands: the editor, feature cache and exit status."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments, self.editor, self.exit_status = arguments, create_editor(arguments), 0
        self.cache_directory: Path = arguments.cache or get_cache_directory("features")
        self.cache = FeatureCache(self.cache_directory, self.editor.models)

    def load_photos(self, default_per_emotion: int | None = None) -> LabelledPhotos:
        """Return the readable photos, limited per class by `--per-emotion` or the given default.

        An unreadable photo is reported and sets `exit_status` to 1.
        """
        photos = read_labelled_directory(self.arguments.photos)
        limit = self.arguments.per_emotion or default_per_emotion
        paths = (photos.sample_balanced(limit) if limit else photos).paths
        errors = {
            path: self.cache.find_read_error(path) for path in tqdm(paths, "checking", disable=None)
        }
        for message in filter(None, errors.values()):
            print_error(message)
            self.exit_status = 1
        return read_labelled_directory(self.arguments.photos, lambda path: errors.get(path) == "")

    def describe_dataset(self, photos: LabelledPhotos) -> str:
        """Return the number of `photos` and the `--credit` text, for the output's metadata."""
        return f"{len(photos.paths)} photos. {self.arguments.credit}".strip()


def train_head(arguments: Namespace) -> int:
    """Train `arguments.head`, write it into `arguments.output` and return the exit status."""
    context, path = TrainingContext(arguments), arguments.output / f"{arguments.head}.safetensors"
    editor, cache = context.editor, context.cache
    writer = create_writer(arguments, arguments.photos, *_TRAINING_SETTINGS, is_explicit_path=False)
    writer.check_file(path)
    if arguments.head == "solver":
        photos, backbones, large_embeddings = context.load_photos(), [IMAGE_ENCODER], None
        inputs = build_solver_inputs(cache, editor.graph.vocabulary, photos.paths)
        if arguments.recogniser == "large":
            backbones.append(LARGE_IMAGE_ENCODER)
            large_embeddings = cache.load_features(encode_images_large, photos.paths)["embedding"]
        head = train_recogniser(cache, inputs, large_embeddings, photos.labels)
    elif arguments.head == "judge":
        photos, backbones, head = context.load_photos(), [RESNET], JudgeHead()
        # Balanced classes prevent a class bias in the judge head.
        photos = photos.sample_balanced(int(photos.labels.bincount().min()))
        fit_judge(head, cache.load_features(extract_resnet_features, photos.paths), photos.labels)
    elif arguments.head == "outline":
        photos, backbones = context.load_photos(MASK_REFINER_PHOTOS_PER_EMOTION), [REGION_BACKBONE]
        head = train_mask_refiner(cache, editor.perceiver.region_decoder, photos.paths)
    elif arguments.head == "layers":
        if not arguments.surveyed:
            raise EmoKGEditError("Training the layers needs --surveyed, with masks and depth.")
        photos, backbones = context.load_photos(LAYER_PHOTOS_PER_EMOTION), [REGION_BACKBONE]
        head = train_segmentation_head(cache, editor.perceiver, photos.paths, arguments.surveyed)
    else:
        photos, backbones = context.load_photos(REGION_PHOTOS_PER_EMOTION), [REGION_BACKBONE]
        recogniser = editor.perceiver.recogniser
        head = train_region_decoder(cache, recogniser, editor.graph.vocabulary, photos)
    writer.write_file(path, serialize_head(head, backbones, context.describe_dataset(photos)))
    print(f"Wrote {path}", file=sys.stderr)
    return context.exit_status


def print_concepts(arguments: Namespace) -> int:
    """Print the objects most associated with each emotion and return the exit status."""
    context = TrainingContext(arguments)
    editor, cache, photos = context.editor, context.cache, context.load_photos()
    attention = (
        compute_object_attention(
            editor.perceiver.recogniser,
            SolverInput.from_objects(features["embedding"], objects),
            objects,
        )
        for features, objects in iterate_detections(cache, editor.graph.vocabulary, photos.paths)
    )
    rankings = rank_emotional_concepts(zip(photos.labels.tolist(), attention, strict=True))
    for emotion, ranking in rankings.items():
        concepts = dict(islice(ranking.items(), _CONCEPT_COUNT))
        if arguments.json:
            print(json.dumps({"emotion": emotion, "concepts": concepts}))
        else:
            print(f"{emotion}: {', '.join(concepts)}")
    return context.exit_status
