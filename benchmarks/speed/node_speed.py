"""Cold time, warm time and peak memory of every ComfyUI node.

The cold time is a node's first call, and the warm time is the mean of its later calls. Each call
of a node without a large model receives a different photo.
"""

import asyncio
import multiprocessing
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from support import small_sdxl
from support.comfyui import import_comfyui
from torch import Tensor

from emokgedit.imaging.layout import to_channels_last
from emokgedit.photos.reading import read_photo

from ..common.console import create_parser
from ..common.measurement import measure_time, read_peak_memory, reset_peak_memory
from .checkout import RunMeasurement
from .workloads import add_workload_arguments, report_workloads

_CHECKPOINT_NAME = "small.safetensors"
_MIN_CALL_COUNT = 3


class NodeProfiler:
    """Executes nodes in this process, and records each call's time and peak memory."""

    def __init__(self, directory: Path) -> None:
        import folder_paths

        from emokgedit.nodes import EmoKGEditExtension

        folder_paths.set_input_directory(str(directory))
        folder_paths.set_output_directory(str(directory))
        nodes = asyncio.run(EmoKGEditExtension().get_node_list())
        self._nodes: dict[str, Any] = {node.__name__: node for node in nodes}
        self._durations: dict[str, list[float]] = defaultdict(list)
        self._peak_bytes: dict[str, int] = defaultdict(int)

    def execute_node(self, label: str, *inputs: Any, **keyword_inputs: Any) -> Any:
        """Execute a node and return its outputs. `label` is "NodeId" or "NodeId, variant"."""
        node = self._nodes[label.partition(",")[0]]
        execute = getattr(node, "execute_item", node.execute)
        reset_peak_memory()
        seconds, output = measure_time(lambda: execute(*inputs, **keyword_inputs))
        self._durations[label].append(seconds)
        self._peak_bytes[label] = max(self._peak_bytes[label], read_peak_memory())
        return output.args

    def list_measurements(self) -> list[tuple[str, RunMeasurement]]:
        """Return the measurements by label. Raise `RuntimeError` if a node was never executed."""
        if missing_nodes := sorted(self._nodes.keys() - self._durations.keys()):
            raise RuntimeError(f"node_speed must execute every node, but omits {missing_nodes}.")
        return [
            (label, RunMeasurement(cold_seconds, fmean(warm_durations), self._peak_bytes[label]))
            for label, (cold_seconds, *warm_durations) in self._durations.items()
        ]


def run_photo_nodes(profiler: NodeProfiler, photo: Tensor, path: Path) -> tuple[Tensor, Tensor]:
    """Execute the nodes without a large model on `photo` [1, H, W, 3]; return the edit and mask."""
    execute_node = profiler.execute_node
    flipped = photo.flip(2)  # so that EmotionRegion also misses the perception cache
    execute_node("EmotionEdit", flipped, "fear")
    execute_node("EmotionEdit, another mood", flipped, "sadness")
    handovers, [editor_input], *_ = execute_node("EmotionPlan", flipped, "fear")
    execute_node("EmotionFinish", handovers, [0.8 * editor_input.roll(9, 2)])
    [mask], _, _, _, [scene], *_ = execute_node("EmotionRegion", photo)
    crop, _, _, crop_scene, placement = execute_node("EmotionCrop", photo, mask, scene)
    [graph] = execute_node("KGLoader", "shipped", "none")
    [blend] = execute_node("EmotionBlend", fear=1, awe=0.5)
    [subgraph] = execute_node("KGRetrieve", crop_scene, "fear", blend, graph)
    _, _, cues, *_ = execute_node("CueTransfer", subgraph)
    execute_node("EmotionStitch", placement=placement, image=crop)
    [edit], [look] = execute_node("EmotionAtmosphere", photo, cues=cues)
    execute_node("EmotionSaveLook", look, "look")
    execute_node("EmotionLoadLook", "look_00001_.json")
    _, [source] = execute_node("EmotionLoadPhoto", str(path))
    execute_node("EmotionSavePhoto", edit, "saved/", "jpg", False, source)
    execute_node("EmotionScore", edit, photo)
    execute_node("EmotionPick", [photo], [edit], ["fear"], mask=[mask])
    execute_node("EmotionSeries", 0, 4)
    execute_node("EmotionContactSheet", [photo, edit], [2])
    return edit, mask


def run_model_nodes(profiler: NodeProfiler, photo: Tensor, edit: Tensor, mask: Tensor) -> None:
    """Execute the sampler, language model and metrics nodes. The sampler uses the small SDXL."""
    import comfy.sd

    import_module("support.small_sdxl_node")  # registers the small SDXL with ComfyUI's loader
    checkpoint: Any = comfy.sd.load_checkpoint_guess_config(_CHECKPOINT_NAME)
    model, clip, *_ = checkpoint
    source, positive = (
        clip.encode_from_tokens_scheduled(clip.tokenize(text)) for text in ("cat", "sad cat")
    )
    execute_node = profiler.execute_node
    for _ in range(_MIN_CALL_COUNT):
        latent = {"samples": torch.randn(1, 4, 32, 32)}
        [inversion] = execute_node("DSEEInvert", model, source, latent, "draft")
        execute_node("DSEESampler", model, source, latent, positive, mask, None, inversion, "draft")
        execute_node("EmotionLanguageModel", "HuggingFaceTB/SmolVLM-256M-Instruct")
        execute_node("EmotionMetrics", [photo], [edit], ["fear"], mask=[mask])


@torch.no_grad()
def measure_nodes(directory: Path) -> list[tuple[str, RunMeasurement]]:
    """Execute every node on the photos in `directory`, and return the measurements."""
    os.chdir(directory)
    import_comfyui()
    profiler, paths = NodeProfiler(directory), sorted(Path("photos").glob("*/*"))
    call_count = max(_MIN_CALL_COUNT, len(paths))
    for index in range(call_count):
        photo = to_channels_last(read_photo(paths[index % len(paths)]).pixels).roll(index, 1)[None]
        edit, mask = run_photo_nodes(profiler, photo, paths[0])
        if index == call_count - 1:  # large models run last, to exclude them from other peaks
            run_model_nodes(profiler, photo, edit, mask)
    return profiler.list_measurements()


def measure_nodes_in_subprocess(directory: Path) -> list[tuple[str, RunMeasurement]]:
    """Write the checkpoint to `directory`, and run `measure_nodes` in a new process."""
    small_sdxl.save_single_file(small_sdxl.build_pipeline(), directory / _CHECKPOINT_NAME)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(measure_nodes, directory).result()


def main() -> None:
    """Measure every node on each workload."""
    parser = create_parser(__doc__)
    add_workload_arguments(parser)
    import_comfyui()  # `save_single_file` uses ComfyUI's key conversion
    report_workloads(parser.parse_args(), measure_nodes_in_subprocess)
