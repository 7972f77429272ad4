"""`train`, `kg build` and `concepts` on a labelled directory, in which the cat is labelled awe."""

import json
import shutil
from pathlib import Path

import pytest
from support import SMALL_CLIP

from emokgedit.core.emotions import EMOTIONS
from emokgedit.networks.language_model import TransformersLanguageModel

ARTIFACT_COMMANDS = {
    "large_solver": "train solver labelled --recogniser large",
    "small_solver": "train solver labelled",
    "graph": "kg build labelled",
}


@pytest.fixture(scope="module")
def shared_directory(tmp_path_factory):
    """The directory of the feature cache and of the artifacts that several tests read."""
    return tmp_path_factory.mktemp("training")


@pytest.fixture
def run_cached(run_cli, labelled_directory, shared_directory, monkeypatch):
    """Return a `run_cli` that trains for few steps and uses the module's feature cache."""
    monkeypatch.setattr("emokgedit.training.fitting._MIN_STEP_COUNT", 40)
    return lambda command, *extra_arguments: run_cli(
        command, *extra_arguments, "--cache", shared_directory / "cache"
    )


@pytest.fixture
def get_artifact(run_cached, shared_directory):
    """Return a function from a key of `ARTIFACT_COMMANDS` to the command's output directory."""

    def get_or_build_artifact(name):
        if not (directory := shared_directory / name).exists():
            assert run_cached(ARTIFACT_COMMANDS[name], "-o", directory)[0] == 0
        return directory

    return get_or_build_artifact


def test_trained_solvers_predict_user_label(run_cli, get_artifact):
    command = "analyze in/cat.png --recogniser large --json --heads"
    _, [large], _ = run_cli(command, get_artifact("large_solver"), "--graph", get_artifact("graph"))
    # Trained without the large encoder, so `--recogniser large` falls back to the small one.
    _, [small], _ = run_cli(command, get_artifact("small_solver"))
    assert large["emotion"] == small["emotion"] == "awe"
    assert small["scores"] != large["scores"]


def test_region_decoder_trains_into_existing_heads_directory(
    run_cli, run_cached, get_artifact, monkeypatch
):
    shutil.copytree(get_artifact("small_solver"), "heads")
    monkeypatch.setattr("emokgedit.training.fitting._MIN_STEP_COUNT", 1)  # accuracy is not tested
    assert run_cached("train region labelled -o heads --heads heads")[0] == 0
    assert Path("heads/region.safetensors").is_file()
    _, [line], _ = run_cli("analyze in/cat.png --heads heads --json")
    assert line["emotion"] == "awe"


def test_evaluate_uses_trained_judge(run_cli, run_cached):
    assert run_cached("train judge labelled -o heads")[0] == 0
    record = {"path": "in/cat.png", "output": "in/cat.png", "emotion": "awe"}
    Path("results.jsonl").write_text(json.dumps(record))
    _, [summary], _ = run_cli(f"evaluate results.jsonl --models . --json --clip {SMALL_CLIP}")
    assert summary["acc8"] == 1 and "your own head" in summary["models"]["acc8"]


def test_truncated_photo_does_not_stop_training(run_cached):
    path = Path("labelled/image/Awe/0.jpg")
    path.with_stem("1").write_bytes(path.read_bytes()[:3000])
    status, _, stderr = run_cached("train judge labelled -o heads")
    assert status == 1 and "1.jpg is damaged" in stderr
    assert Path("heads/judge.safetensors").is_file()


def test_stats_counts_nodes_and_edges_of_built_graph(run_cli, get_artifact):
    _, [statistics], _ = run_cli("kg stats --json --graph", get_artifact("graph"))
    assert statistics["nodes"]["object"] < 100
    assert statistics["edges"].keys() >= {"HAS_ATTR", "LEADS_TO"}


def test_edit_accepts_built_graph(run_cli, get_artifact):
    assert run_cli("edit in/cat.png -e awe -o out.png --graph", get_artifact("graph"))[0] == 0


def test_rebuild_with_language_model_adds_proposed_cues(
    run_cached, language_model_directory, monkeypatch
):
    # Real generation is too slow for every proposal, and has separate tests.
    monkeypatch.setattr(
        TransformersLanguageModel, "generate_reply", lambda *_: "Velvet-soft, tawny."
    )
    command = "kg build labelled -o graph"
    assert run_cached(command)[0] == 0
    assert run_cached(command, "--language-model", language_model_directory)[0] == 0
    assert "vision-language model" in Path("graph/attributes.csv").read_text()


def test_concepts_ranks_objects_from_cached_features(run_cached, get_artifact, monkeypatch):
    get_artifact("graph")  # populates the cache, so that no photo is decoded
    monkeypatch.setattr("emokgedit.training.feature_cache.read_photo", None)
    _, lines, _ = run_cached("concepts labelled --json")
    assert "cat" in lines[EMOTIONS.index("awe")]["concepts"]
