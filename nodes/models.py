"""Load and evict the pretrained models through ComfyUI's memory manager."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import comfy.model_management
import comfy.model_patcher
import comfy.utils
import folder_paths
from torch import nn
from tqdm import tqdm

from ..core.vocabulary import Vocabulary
from ..diffusion.backends.protocol import DiffusionBackend
from ..diffusion.repaint import Repainter
from ..kg.graph import KnowledgeGraph
from ..kg.storage import load_shipped_graph
from ..networks.language_model import LanguageModel
from ..networks.models import Models, PretrainedModel
from ..perception.heads import list_weight_files
from ..perception.perceiver import Perceiver
from ..pipeline.editor import Editor

_MODEL_DIRECTORY_NAME = "emokgedit"

_ACTIVATION_BYTES = 600_000_000  # the memory for one batch through the largest backbone
_PERCEIVER_CACHE_SIZE = 2  # the shipped vocabulary and one custom vocabulary

folder_paths.add_model_folder_path(
    _MODEL_DIRECTORY_NAME, str(Path(folder_paths.models_dir, _MODEL_DIRECTORY_NAME))
)


class _DownloadProgressBar(tqdm):
    """A download progress bar that is shown on the running node and checks for interrupts."""

    def update(self, n: float | None = 1) -> bool | None:
        try:
            comfy.model_management.throw_exception_if_processing_interrupted()
            was_displayed = super().update(n)
            if was_displayed and self.unit == "B" and self.total:
                comfy.utils.ProgressBar(self.total).update_absolute(self.n)
        except comfy.model_management.InterruptProcessingException:
            # Raising clears the interrupt flag, and the hub client may suppress the exception.
            comfy.model_management.interrupt_current_processing(True)
            raise
        return was_displayed


class ManagedModels(Models):
    """A `Models` whose networks ComfyUI moves between devices and evicts."""

    progress_bar = _DownloadProgressBar

    def __init__(self) -> None:
        super().__init__(comfy.model_management.get_torch_device(), list_model_directories())
        self.patchers: dict[PretrainedModel, Any] = {}

    def locate_model(self, model: PretrainedModel) -> Path:
        """Return the directory of `model`, raising any interrupt received during a download."""
        try:
            return super().locate_model(model)
        finally:
            comfy.model_management.throw_exception_if_processing_interrupted()

    def get_network(self, model: PretrainedModel) -> Any:
        """Return the network of `model` on the compute device, loading it through ComfyUI."""
        comfy.model_management.throw_exception_if_processing_interrupted()
        if model not in self.patchers:
            # The patcher sets `device`, which a transformers model does not allow.
            container = nn.ModuleList([self.load_network(model)])
            offload_device = comfy.model_management.unet_offload_device()
            self.patchers[model] = comfy.model_patcher.ModelPatcher(
                container, self.device, offload_device
            )
        patcher = self.patchers[model]
        comfy.model_management.load_models_gpu([patcher], _ACTIVATION_BYTES, force_full_load=True)
        return patcher.model[0].to(self.device)  # --novram loads only ComfyUI's layer classes


def list_model_directories() -> list[Path]:
    """Return models/emokgedit and the "emokgedit" directories in ComfyUI's extra model paths."""
    return [Path(directory) for directory in folder_paths.get_folder_paths(_MODEL_DIRECTORY_NAME)]


@cache
def get_shared_models() -> ManagedModels:
    """Return the `ManagedModels` instance that all nodes share."""
    return ManagedModels()


def create_editor(
    graph: KnowledgeGraph | None = None,
    backend: DiffusionBackend | None = None,
    language_model: LanguageModel | None = None,
    repainter: Repainter | None = None,
) -> Editor:
    """Return an `Editor` that shares its models and perception cache with the other nodes."""
    graph = graph or load_shipped_graph()
    return Editor(
        backend,
        graph=graph,
        language_model=language_model,
        perceiver=_get_perceiver(graph.vocabulary),
        repainter=repainter,
    )


@lru_cache(_PERCEIVER_CACHE_SIZE)
def _get_perceiver(vocabulary: Vocabulary) -> Perceiver:
    """Return the shared perceiver for `vocabulary`, with the user's trained heads if any."""
    directories = (directory / "heads" for directory in list_model_directories())
    heads_directory = next(filter(_has_editing_heads, directories), None)
    return Perceiver(get_shared_models(), vocabulary, heads_directory)


def _has_editing_heads(directory: Path) -> bool:
    """Return whether `directory` has a weights file other than the evaluation-only judge head."""
    return any(path.name != "judge.safetensors" for path in list_weight_files(directory))
