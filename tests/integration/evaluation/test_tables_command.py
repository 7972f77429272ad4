"""`emokgedit tables`: one complete run with the small checkpoint, and its resumption."""

import io
import json
import re
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest
import torch
from PIL import Image
from skimage import data
from support import SMALL_CLIP

from emokgedit.cli import main
from emokgedit.evaluation.scorer import Scorer
from emokgedit.imaging.conversion import compute_fingerprint


def cache_scores(patch):
    """Memoise `Scorer` by the content of its batch, since a resumed run scores every edit again."""
    score_edits, cached_scores = Scorer.__call__, {}

    def get_or_compute_scores(scorer, edits):
        key = tuple(
            compute_fingerprint(field) if torch.is_tensor(field) else str(field)
            for edit in edits
            for field in edit
        )
        if key not in cached_scores:
            cached_scores[key] = score_edits(scorer, edits)
        return cached_scores[key]

    patch.setattr(Scorer, "__call__", get_or_compute_scores)


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    (directory / "in").mkdir()
    Image.fromarray(data.chelsea()[::2, ::2]).save(directory / "in" / "cat.png")
    return directory


@pytest.fixture(scope="module")
def run_command(working_directory, tmp_path_factory):
    """Return a function like `run_cli`, whose directory and output list last for the module."""
    cache_directory = tmp_path_factory.mktemp("cache")

    def run_in_working_directory(command):
        with (
            pytest.MonkeyPatch.context() as patch,
            chdir(working_directory),
            redirect_stdout(io.StringIO()) as stdout,
            redirect_stderr(io.StringIO()) as stderr,
            torch.enable_grad(),  # as in a new process
        ):
            patch.setattr(
                "emokgedit.core.output_writer.get_cache_directory", cache_directory.joinpath
            )
            status = main(command.split())
        return status, stdout.getvalue(), stderr.getvalue()

    return run_in_working_directory


@pytest.fixture(scope="module")
def tables_command(diffusers_directory):
    return f"tables in -o out --steps 1 --clip {SMALL_CLIP} --checkpoint {diffusers_directory}"


@pytest.fixture(scope="module", autouse=True)
def tables_text(run_command, tables_command):
    """The stdout of the first run, whose files are in `out/`."""
    with pytest.MonkeyPatch.context() as patch:
        cache_scores(patch)
        status, stdout, stderr = run_command(tables_command)
        assert status == 0, stderr
        yield stdout


@pytest.fixture(scope="module")
def table_rows(tables_text):
    """The cells of each experiment's row, by experiment name."""
    rows = [line.split(" | ") for line in tables_text.splitlines() if re.match(r"\| [a-z]", line)]
    return {row[0].removeprefix("| "): row[1:] for row in rows}


def test_printed_tables_equal_markdown_file(tables_text, working_directory):
    assert tables_text == (working_directory / "out/tables.md").read_text("utf-8")


def test_tables_name_fallback_models(tables_text):
    assert "stand-in for EmotionCLIP" in tables_text


def test_each_experiment_has_one_edit_per_target(table_rows):
    assert {name: cells[0] for name, cells in table_rows.items()} == {
        **dict.fromkeys(("paper", "fast", "sdxl-alone", "with-region", "without-graph"), "8"),
        "multi-emotion": "3",
    }


def test_experiments_produce_distinct_images(working_directory):
    assert len({path.read_bytes() for path in working_directory.glob("out/*/fear/*.png")}) == 5


def test_resumed_run_recreates_only_missing_edit(
    run_command, tables_command, tables_text, working_directory
):
    def read_modification_times():
        return {path: path.stat().st_mtime_ns for path in working_directory.glob("out/paper/*/*")}

    [deleted_path] = (working_directory / "out/fast/fear").iterdir()
    expected_bytes, expected_times = deleted_path.read_bytes(), read_modification_times()
    deleted_path.unlink()
    assert run_command(tables_command)[1] == tables_text
    assert deleted_path.read_bytes() == expected_bytes
    assert expected_times and read_modification_times() == expected_times


def test_resume_rejects_different_seed(run_command, tables_command):
    assert "another seed" in run_command(f"{tables_command} --seed 1")[2]


def test_resume_rejects_different_release(run_command, tables_command, monkeypatch):
    monkeypatch.setattr("emokgedit.cli.outputs.__version__", "99.0.0")
    assert "another release" in run_command(tables_command)[2]


def test_results_file_reproduces_table_ssim(run_command, table_rows):
    _, stdout, _ = run_command(f"evaluate out/fast.jsonl --json --clip {SMALL_CLIP}")
    assert f"{json.loads(stdout)['ssim']:.3f}" == table_rows["fast"][1]
