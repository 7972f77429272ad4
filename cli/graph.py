"""The `kg build`, `kg stats` and `kg export` commands."""

import json
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ..core.output_writer import get_file_identities
from ..kg.export import export_graph
from ..kg.storage import SHIPPED_GRAPH_DIRECTORY, save_graph, validate_graph_output_directory
from ..networks.models import IMAGE_ENCODER
from ..perception.backbones import encode_images, run_detector
from ..perception.emotion.recogniser import Recogniser
from ..perception.heads import load_head
from ..pipeline.editor import Editor
from ..training.feature_cache import FEATURE_BATCH_SIZE, FeatureCache
from ..training.graph.build import build_graph
from ..training.graph.public_counts import read_emoset_counts, read_gqa_attributes
from .options import create_editor
from .outputs import create_writer
from .train import TrainingContext
from .workers import run_batches


def build_graph_directory(arguments: Namespace) -> int:
    """Build a graph from `arguments.photos` into `arguments.output` and return the exit status."""
    context, writer = TrainingContext(arguments), create_writer(arguments, arguments.photos)
    validate_graph_output_directory(arguments.output, writer)
    photos = context.load_photos()
    gqa_counts = read_gqa_attributes(arguments.gqa) if arguments.gqa else {}
    emoset_counts = read_emoset_counts(arguments.emoset) if arguments.emoset else {}
    recogniser = load_head(Recogniser(), "solver", IMAGE_ENCODER, arguments.heads)
    if arguments.ray is not None:  # the workers populate the cache that `build_graph` then reads
        # The directory is passed explicitly, because a worker's default may differ.
        create_job = partial(_FeatureJob, cache_directory=context.cache_directory)
        cached_paths = run_batches(create_job, arguments, photos.paths, FEATURE_BATCH_SIZE)
        deque(tqdm(cached_paths, "features", len(photos.paths), disable=None), maxlen=0)
    graph = build_graph(
        photos, context.cache, recogniser, gqa_counts, emoset_counts, context.editor.language_model
    )
    save_graph(graph, arguments.output, context.describe_dataset(photos), writer)
    print(f"Wrote {len(graph.attributes)} cues to {arguments.output}", file=sys.stderr)
    return context.exit_status


class _FeatureJob:
    """Stores the encoder and detector features of a batch of photos in the feature cache."""

    def __init__(self, arguments: Namespace, cache_directory: Path) -> None:
        self.cache = FeatureCache(cache_directory, create_editor(arguments).models)

    def __call__(self, paths: Sequence[Path]) -> Sequence[Path]:
        for extract_features in (encode_images, run_detector):
            self.cache.load_batch(extract_features, paths)
        return paths


def print_graph_statistics(arguments: Namespace) -> int:
    """Print the node and edge counts of `arguments.graph` and return the exit status."""
    statistics = Editor(graph=arguments.graph).graph.compute_statistics()
    if arguments.json:
        print(json.dumps(statistics))
    else:
        for title, counts in statistics.items():
            entries = ", ".join(f"{name} {count}" for name, count in counts.items())
            print(f"{title.replace('_', ' ')}: {entries}")
    return 0


def export_graph_file(arguments: Namespace) -> int:
    """Write `arguments.graph` to `arguments.output` as GraphML or CSV. Return the exit status."""
    directory: Path = arguments.graph or SHIPPED_GRAPH_DIRECTORY
    writer = create_writer(arguments, directory)
    writer = replace(writer, inputs=get_file_identities(directory.glob("*")))
    export_graph(Editor(graph=arguments.graph).graph, arguments.output, writer)
    return 0
