"""The pretrained networks that the metrics use."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import EmoKGEditError
from ..imaging.conversion import to_pillow
from ..networks.models import PretrainedModel

RESNET_INPUT_SIZE = 224  # the resolution at which both ResNet-50 models were trained

_CLIP_EMBEDDING_WIDTH = 768  # of ViT-L/14
_PLACES_CLASS_COUNT = 365


class ClipEncoder(nn.Module):
    """An open_clip model with its image preprocessing and its tokenizer."""

    def __init__(self, directory: Path) -> None:
        import open_clip

        super().__init__()
        components: Any = open_clip.create_model_from_pretrained(f"local-dir:{directory}")
        self.model, self.preprocess = components
        self.tokenizer: Any = open_clip.get_tokenizer(f"local-dir:{directory}")

    def embed_images(self, images: Sequence[Tensor]) -> Tensor:
        """Return unit embeddings [B, D] on the CPU for `images`, each [3, H, W] in 0..1."""
        batch = torch.stack([self.preprocess(to_pillow(image)) for image in images])
        return _normalise_embeddings(self.model.encode_image(batch.to(next(self.parameters()))))

    def embed_texts(self, texts: list[str]) -> Tensor:
        """Return unit embeddings [B, D] on the CPU for `texts`."""
        tokens = self.tokenizer(texts).to(next(self.parameters()).device)
        return _normalise_embeddings(self.model.encode_text(tokens))


class OpenClip(PretrainedModel):
    """A CLIP model in open_clip's repository layout."""

    config_file = "open_clip_config.json"
    weights_file = "open_clip_model.safetensors"
    download_patterns: ClassVar[list[str]] = ["*.json", "*.txt", weights_file]

    def build_network(self, directory: Path, dtype: torch.dtype | str) -> nn.Module:
        """Load a `ClipEncoder` from `directory`, and convert it to `dtype`."""
        # Without the safetensors file, open_clip would fall back to a pickle.
        for name in (self.config_file, self.weights_file):
            if not (directory / name).is_file():
                raise EmoKGEditError(f"{self.repo} has no {name}.")
        return ClipEncoder(directory).to(dtype)


class AestheticHead(PretrainedModel):
    """Either of LAION's aesthetic predictors: linear layers on a CLIP ViT-L/14 embedding."""

    def build_network(self, directory: Path, dtype: torch.dtype | str) -> nn.Module:
        """Load the predictor in `directory` as float32, inferring its layers from the weights."""
        path = directory / self.weights_file
        state_dict = _read_state_dict(path)
        prefixes = sorted(
            (key.removesuffix("weight") for key in state_dict if key.endswith("weight")),
            key=lambda prefix: (len(prefix), prefix),
        )
        hidden_widths = [len(state_dict[f"{prefix}weight"]) for prefix in prefixes[:-1]]
        layer_shapes = pairwise([_CLIP_EMBEDDING_WIDTH, *hidden_widths, 1])
        head = nn.Sequential(*(nn.Linear(*shape) for shape in layer_shapes))
        head_state_dict = {
            f"{index}.{parameter}": state_dict[prefix + parameter]
            for index, prefix in enumerate(prefixes)
            for parameter in ("weight", "bias")
            if prefix + parameter in state_dict
        }
        _load_weights(head, head_state_dict, path, "an aesthetic predictor for CLIP ViT-L/14")
        return head


class PlacesClassifier(PretrainedModel):
    """The Places365 ResNet-50 scene classifier of Zhou et al."""

    def build_network(self, directory: Path, dtype: torch.dtype | str) -> nn.Module:
        """Load the classifier in `directory`, and convert it to `dtype`."""
        import timm

        path = directory / self.weights_file
        state_dict = {
            key.removeprefix("module."): tensor for key, tensor in _read_state_dict(path).items()
        }
        network = timm.create_model("resnet50", num_classes=_PLACES_CLASS_COUNT)
        _load_weights(network, state_dict, path, "a ResNet-50 for Places365")
        return network.to(dtype)


RESNET = PretrainedModel(
    "microsoft/resnet-50",
    "ResNetForImageClassification",
    revision="34c2154c194f829b11125337b98c8f5f9965ff19",
    sha256="9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
)
CLIP = OpenClip("timm/vit_large_patch14_clip_224.openai")
# These three are published only as pickles, so the user supplies them as safetensors.
EMOTION_CLIP = OpenClip("EmotionCLIP")
AESTHETIC = AestheticHead("laion-aesthetic")
PLACES = PlacesClassifier("places365")


def _normalise_embeddings(embeddings: Tensor) -> Tensor:
    return functional.normalize(embeddings.float().cpu(), dim=-1)


def _read_state_dict(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise EmoKGEditError(f"{path} is not a safetensors file.") from error


def _load_weights(
    network: nn.Module, state_dict: dict[str, Tensor], path: Path, expected_model: str
) -> None:
    """Load `state_dict` into `network`, or raise `EmoKGEditError` if keys or shapes differ."""
    try:
        network.load_state_dict(state_dict)
    except RuntimeError as error:
        raise EmoKGEditError(f"{path} is not {expected_model}.") from error
