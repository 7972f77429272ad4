"""Fixtures for all test tiers. Each imports what it needs, so that unit tests load no model."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image
from skimage import data

FIXTURES_DIRECTORY = Path(__file__).with_name("fixtures")

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def disable_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(autouse=True)
def isolate_output_list(tmp_path_factory, monkeypatch):
    """Give each test an empty list of written outputs, in place of the user's cache."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(
        "emokgedit.core.output_writer.get_cache_directory", lambda name: directory / name
    )


@pytest.fixture(scope="session")
def model_cache():
    """Share the pretrained models and their outputs between the tests of one process."""
    from support.model_cache import install_model_cache

    with pytest.MonkeyPatch.context() as patch:
        install_model_cache(patch)
        yield


@pytest.fixture(scope="session")
def fixtures_directory():
    return FIXTURES_DIRECTORY


@pytest.fixture(scope="session")
def photos():
    """Four sample photos by name, each [3, H, W] in 0..1."""
    from emokgedit.imaging.layout import to_channels_first

    return {
        name: to_channels_first(torch.from_numpy(getattr(data, name)().copy()) / 255)
        for name in ("astronaut", "chelsea", "coffee", "rocket")
    }


@pytest.fixture(scope="session")
def graph():
    from emokgedit.kg.storage import load_shipped_graph

    return load_shipped_graph()


@pytest.fixture(scope="session")
def released_graph():
    """A part of the graph of release 0.4.0."""
    from emokgedit.kg.storage import load_graph

    return load_graph(FIXTURES_DIRECTORY / "graph_v1")


@pytest.fixture(scope="session")
def editor():
    from emokgedit import Editor

    return Editor()


@pytest.fixture(scope="session")
def perceiver(editor):
    return editor.perceiver


@pytest.fixture(scope="session")
def analyze_image(editor):
    """Return a function from a [3, H, W] tensor and region options to its `Analysis`."""
    from emokgedit.photos.photo import Photo

    return lambda image, **options: editor.analyze(Photo(image), **options)


@pytest.fixture(scope="session")
def analyses(analyze_image, photos):
    """The `Analysis` of each sample photo, with its `located_region` and `description`."""
    return {name: analyze_image(image) for name, image in photos.items()}


@pytest.fixture(scope="session")
def sdxl_pipeline():
    """A small SDXL pipeline with random weights."""
    from support import small_sdxl

    pipeline = small_sdxl.build_pipeline()
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


@pytest.fixture(scope="session")
def comfyui_models_directory(sdxl_pipeline, tmp_path_factory):
    """A ComfyUI models directory with the small checkpoint, a LoRA and a ControlNet."""
    from support import small_sdxl

    directory = tmp_path_factory.mktemp("models")
    small_sdxl.save_single_file(
        sdxl_pipeline, directory / "checkpoints" / small_sdxl.CHECKPOINT_NAME
    )
    small_sdxl.save_lora(sdxl_pipeline, directory / "loras" / "small.safetensors")
    small_sdxl.save_controlnet(sdxl_pipeline, directory / "controlnet" / "small.safetensors")
    return directory


@pytest.fixture(scope="session")
def diffusers_directory(sdxl_pipeline, tmp_path_factory):
    directory = tmp_path_factory.mktemp("diffusers")
    sdxl_pipeline.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def language_model_directory(tmp_path_factory):
    """SmolVLM-256M, configured to encode a photo as one tile instead of up to seventeen."""
    from emokgedit.networks.models import Models, PretrainedModel

    directory = tmp_path_factory.mktemp("language model")
    for path in (
        Models().locate_model(PretrainedModel("HuggingFaceTB/SmolVLM-256M-Instruct")).iterdir()
    ):
        (directory / path.name).symlink_to(path)
    config = json.loads((path := directory / "preprocessor_config.json").read_text())
    path.unlink()
    path.write_text(json.dumps(config | {"do_image_splitting": False}))
    return directory


@pytest.fixture(scope="session")
def server(comfyui_models_directory, tmp_path_factory):
    """A running ComfyUI server with the pack installed."""
    from support.server import Server

    base_directory = tmp_path_factory.mktemp("server") / "Mes données"
    with Server(base_directory, comfyui_models_directory) as running_server:
        yield running_server


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command in a directory with two photos in `in/`.

    The function returns the exit status, stdout (parsed, with --json) and stderr.
    """
    from emokgedit.cli import main

    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    Image.fromarray(data.chelsea()).save("in/cat.png")
    Image.fromarray(data.coffee()).save("in/Café 1.JPG")

    def run_command(command, *extra_arguments):
        capsys.readouterr()
        try:
            with torch.enable_grad():  # as in a new process
                status = main([*command.split(), *map(str, extra_arguments)])
        except SystemExit as system_exit:
            status = system_exit.code
        stdout, stderr = capsys.readouterr()
        if "--json" in command:
            stdout = [json.loads(line) for line in stdout.splitlines()]
        return status, stdout, stderr

    return run_command


@pytest.fixture
def labelled_directory(tmp_path, monkeypatch):
    """Write `labelled/` with one photo per emotion, and subsample the lexicon's word lists."""
    from emokgedit.core.emotions import EMOTIONS
    from emokgedit.training import emotion_words, lexicon

    for index, emotion in enumerate(EMOTIONS):
        (directory := tmp_path / "labelled" / "image" / emotion.title()).mkdir(parents=True)
        photo = [data.astronaut, data.chelsea, data.coffee, data.rocket][index % 4]()
        Image.fromarray(np.roll(photo, index // 4, 2)).save(directory / "0.jpg")
    # Embedding the whole lexicon takes minutes on a CPU.
    generic = {kind.generic for kind in lexicon.load_categories().values()} | {
        "cat",
        "child",
        "baby",
        "cup",
    }
    nouns, places, candidates = (
        lexicon.load_nouns(),
        lexicon.load_places(),
        lexicon.load_candidates(),
    )
    monkeypatch.setattr(
        lexicon, "load_nouns", lambda: [noun for noun in nouns if noun.name in generic]
    )
    monkeypatch.setattr(lexicon, "load_places", lambda: places[::30])
    monkeypatch.setattr(lexicon, "load_candidates", lambda: candidates[::24])
    monkeypatch.setattr(emotion_words, "_EMOTION_WORDS", {name: name for name in EMOTIONS})
    monkeypatch.setattr(emotion_words, "_PROMPT_TEMPLATES", ("a photo that feels {}",))
    return tmp_path / "labelled"
