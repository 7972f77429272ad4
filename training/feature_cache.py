"""An on-disk feature cache, which lets training jobs resume and reuse computed features."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from ..core.atomic_write import write_atomically
from ..core.errors import EmoKGEditError
from ..imaging.resampling import downscale
from ..networks.models import TEXT_ENCODER, Models, PretrainedModel
from ..perception.backbones import Features
from ..perception.embeddings import embed_texts
from ..photos.reading import read_photo

FeatureExtractor = Callable[[Models, Sequence[Tensor]], Features]

CACHE_VERSION = 1  # increment it when an extractor's input or output changes
FEATURE_BATCH_SIZE = 16  # photos per forward pass

_TEXT_BATCH_SIZE = 64  # texts per forward pass
# The subdirectory of each extractor, by function name. The values are stored data: changing one
# makes users recompute their cached features.
_CACHE_KEYS = {
    "encode_images": "encode",
    "encode_images_large": "encode_large",
    "run_detector": "detect",
    "extract_dino_features": "attend",
    "extract_augmented_features": "attend_altered",
    "extract_segments": "segment",
    "extract_resnet_features": "resnet",
}


class FeatureCache:
    """Image features, text embeddings and model replies, keyed by the SHA-256 of their input."""

    def __init__(self, directory: Path, models: Models) -> None:
        self.directory = directory / f"v{CACHE_VERSION}"
        self.models = models

    def iterate_batches(
        self, extractor: FeatureExtractor, photo_paths: Sequence[Path]
    ) -> Iterator[Features]:
        """Yield the features of `photo_paths` in order, `FEATURE_BATCH_SIZE` photos at a time."""
        offsets = range(0, len(photo_paths), FEATURE_BATCH_SIZE)
        for offset in tqdm(offsets, extractor.__name__, disable=None):
            yield self.load_batch(extractor, photo_paths[offset : offset + FEATURE_BATCH_SIZE])

    def load_features(self, extractor: FeatureExtractor, photo_paths: Sequence[Path]) -> Features:
        """Return the features of all `photo_paths`, concatenated along the batch dimension."""
        return _concatenate_features(list(self.iterate_batches(extractor, photo_paths)))

    def load_batch(self, extractor: FeatureExtractor, photo_paths: Sequence[Path]) -> Features:
        """Return the features of `photo_paths`, calling `extractor` once for the cache misses."""
        cache_key = _CACHE_KEYS[extractor.__name__]
        entry_paths = [self._get_entry_path(cache_key, path.read_bytes()) for path in photo_paths]
        misses = {
            entry_path: photo_path
            for entry_path, photo_path in zip(entry_paths, photo_paths, strict=True)
            if not entry_path.exists()
        }
        if misses:
            images = [downscale(read_photo(path).pixels) for path in misses.values()]
            _write_entries(list(misses), extractor(self.models, images))
        return _concatenate_features([load_file(path) for path in entry_paths])

    def find_read_error(self, photo_path: Path) -> str:
        """Return the error from decoding `photo_path`, or "" if there is none. Success is cached."""
        try:
            marker_path = self._get_entry_path("readable", photo_path.read_bytes(), suffix="")
            if not marker_path.exists():
                read_photo(photo_path)
                write_atomically(marker_path, b"")
        except (EmoKGEditError, OSError) as error:
            return str(error)
        return ""

    def embed_texts(self, texts: Sequence[str], model: PretrainedModel = TEXT_ENCODER) -> Tensor:
        """Return the unit embeddings [N, D] of `texts`, running `model` on the cache misses."""
        cache_key = "texts" if model == TEXT_ENCODER else f"texts/{model.repo}"
        entry_paths = {text: self._get_entry_path(cache_key, text.encode()) for text in texts}
        misses = [text for text, path in entry_paths.items() if not path.exists()]
        for offset in tqdm(range(0, len(misses), _TEXT_BATCH_SIZE), "texts", disable=None):
            batch = misses[offset : offset + _TEXT_BATCH_SIZE]
            embeddings = embed_texts(self.models, batch, model)
            _write_entries([entry_paths[text] for text in batch], {"text": embeddings})
        return torch.cat([load_file(entry_paths[text])["text"].clone() for text in texts])

    def get_or_compute_reply(self, key: bytes, generate_reply: Callable[[], str]) -> str:
        """Return the reply cached under `key`, calling `generate_reply` on a cache miss."""
        entry_path = self._get_entry_path("answers", key, suffix=".txt")
        if not entry_path.exists():
            write_atomically(entry_path, generate_reply().encode())
        return entry_path.read_text("utf-8")

    def _get_entry_path(self, cache_key: str, content: bytes, suffix: str = ".safetensors") -> Path:
        digest = hashlib.sha256(content).hexdigest()
        return self.directory / cache_key / digest[:2] / f"{digest}{suffix}"


def _write_entries(entry_paths: Sequence[Path], features: Features) -> None:
    """Write each sample of the batch `features` to its own file, as a batch of one."""
    for index, path in enumerate(entry_paths):
        sample = {name: tensor[index, None].contiguous() for name, tensor in features.items()}
        write_atomically(path, save(sample))


def _concatenate_features(batches: Sequence[Features]) -> Features:
    return {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
