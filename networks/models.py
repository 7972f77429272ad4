"""The pretrained models that an edit uses, and the cache that loads them onto a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..core.errors import EmoKGEditError
from .detr import Detr
from .dino import Dino
from .downloads import ModelRepository, locate_model
from .siglip import ImageTower, TextTower
from .weights import Network


@dataclass(frozen=True)
class PretrainedModel(ModelRepository):
    """The specification of a pretrained model. By default, `transformers` loads it."""

    architecture: str = ""  # the name of a class in `transformers`
    is_large: bool = False  # on a GPU, keep the half precision of its checkpoint
    uses_float16: bool = False  # on a GPU, cast it to float16 to leave memory for SDXL

    def get_load_options(self, directory: Path) -> dict[str, Any]:
        """Return additional keyword arguments for `from_pretrained`."""
        return {}

    def build_network(self, directory: Path, dtype: torch.dtype | str) -> Any:
        """Return the network with the weights in `directory`, cast to `dtype`."""
        import transformers

        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # suppresses the list of unused weights
        try:
            architecture = getattr(transformers, self.architecture)
            return architecture.from_pretrained(
                directory, use_safetensors=True, dtype=dtype, **self.get_load_options(directory)
            )
        finally:
            transformers.logging.set_verbosity(verbosity)


@dataclass(frozen=True, kw_only=True)
class PretrainedBackbone(PretrainedModel):
    """A pretrained model that this package implements without `transformers`."""

    network_class: type[Network]

    def build_network(self, directory: Path, dtype: torch.dtype | str) -> Network:
        """Return a `network_class` with the weights in `directory`, cast to `dtype`."""
        assert isinstance(dtype, torch.dtype)
        return self.network_class(directory, dtype)


class SiglipTextBackbone(PretrainedBackbone):
    """A SigLIP text tower, which also requires its tokenizer file."""

    required_files = ("tokenizer.json",)


_SIGLIP: dict[str, Any] = {
    "repo": "google/siglip-base-patch16-224",
    "revision": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sha256": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
}
_LARGE_SIGLIP: dict[str, Any] = {
    "repo": "google/siglip2-large-patch16-256",
    "revision": "787800c8990e6f058423089178e718139608408c",
    "sha256": "fa34f822f016dbb167d8d0e3a8af99b5e199aa28573360d4295252b9ec418e2a",
}
IMAGE_ENCODER = PretrainedBackbone(network_class=ImageTower, **_SIGLIP)
TEXT_ENCODER = SiglipTextBackbone(network_class=TextTower, **_SIGLIP)
LARGE_IMAGE_ENCODER = PretrainedBackbone(
    network_class=ImageTower, uses_float16=True, **_LARGE_SIGLIP
)
LARGE_TEXT_ENCODER = SiglipTextBackbone(network_class=TextTower, **_LARGE_SIGLIP)
REGION_BACKBONE = PretrainedBackbone(
    "facebook/dinov2-small",
    network_class=Dino,
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
DETECTOR = PretrainedBackbone(
    "facebook/detr-resnet-50",
    network_class=Detr,
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    sha256="830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)


def get_default_device() -> torch.device:
    """Return the available accelerator, or the CPU if there is none."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def select_compute_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` is a CPU that supports it natively, and otherwise float32."""
    # bfloat16 is several times faster on those CPUs, and far slower on the others.
    has_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.bfloat16 if has_avx512 and torch.cpu._is_avx512_bf16_supported() else torch.float32


class Models:
    """Loads each pretrained model once, for `device`. Copies in `directories` take precedence."""

    progress_bar: Any = None  # a tqdm class, for downloads

    def __init__(
        self, device: torch.device | str | None = None, directories: Sequence[Path] = ()
    ) -> None:
        try:
            self.device = torch.empty(0, device=device).device if device else get_default_device()
        except (RuntimeError, AssertionError) as error:
            reason = str(error).splitlines()[0]
            raise EmoKGEditError(f"The device {device} cannot be used: {reason}") from error
        self.dtype = select_compute_dtype(self.device)
        self.directories = directories
        self._networks: dict[PretrainedModel, Any] = {}
        self._models_on_device: set[PretrainedModel] = set()
        self._model_directories: dict[PretrainedModel, Path] = {}

    def get_network(self, model: PretrainedModel) -> Any:
        """Return the network of `model` on `self.device`, loading it on first use."""
        if model not in self._networks:
            self._networks[model] = self.load_network(model)
        if model not in self._models_on_device:
            self._networks[model].to(self.device)
            self._models_on_device.add(model)
        return self._networks[model]

    def offload_networks(self) -> None:
        """Move all networks to the CPU, to free GPU memory for SDXL."""
        while self._models_on_device and self.device.type != "cpu":
            self._networks[self._models_on_device.pop()].cpu()

    def load_network(self, model: PretrainedModel) -> Any:
        """Return a new, frozen network of `model` on the CPU, in the dtype for `self.device`."""
        gpu_dtype = (
            "auto" if model.is_large else torch.float16 if model.uses_float16 else self.dtype
        )
        dtype = self.dtype if self.device.type == "cpu" else gpu_dtype
        network = model.build_network(self.locate_model(model), dtype)
        if not model.is_large:
            network.to(memory_format=torch.channels_last)
        return network.eval().requires_grad_(False)

    def locate_model(self, model: PretrainedModel) -> Path:
        """Return the directory with the files of `model`, downloading them if necessary."""
        if model not in self._model_directories:
            self._model_directories[model] = locate_model(
                model, self.directories, self.progress_bar
            )
        return self._model_directories[model]
