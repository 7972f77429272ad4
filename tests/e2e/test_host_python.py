"""The pack in ComfyUI's own interpreter. CI also runs this file on the oldest supported Python."""

import importlib
import re

import numpy as np
from skimage import data
from support.server import REPOSITORY_ROOT, Server


def test_every_source_module_imports():
    paths = [
        path.relative_to(REPOSITORY_ROOT).with_suffix("")
        for path in REPOSITORY_ROOT.glob("[!.]*/**/*.py")
    ]
    parts = [path.parts for path in paths if path.parts[0] not in ("benchmarks", "build", "tests")]
    names = {".".join(["emokgedit", *part]).removesuffix(".__init__") for part in parts}
    assert len(names) > 100
    for name in sorted(names):
        assert importlib.import_module(name).__name__ == name


def test_edit_with_and_without_checkpoint_from_any_directory_name(
    comfyui_models_directory, tmp_path
):
    source = data.chelsea().astype(int)
    with Server(tmp_path, comfyui_models_directory, "Émo KG-edit.v2") as server:
        assert not re.search("IMPORT FAILED.*Émo", server.log)
        graded = server.run_prompt(server.load_workflow("Atmosphere only"))
        repainted = server.run_prompt(server.load_workflow("Basic edit", EmotionEdit={"steps": 2}))
        for run, uses_checkpoint in ((graded, False), (repainted, True)):
            [image], [panel] = run.download_images(), run.get_panel_entries("EmotionEdit")
            assert image.shape == source.shape and np.abs(image - source).mean() > 3
            assert (panel["evaluations"] > 0) == uses_checkpoint
