"""`--ray` on a local cluster of two cores, compared with the same command in one process."""

import io
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import Image
from skimage import data
from support import SMALL_CLIP

from emokgedit.cli import main
from emokgedit.cli.workers import LOCAL_CLUSTER_ENVIRONMENT

POLL_INTERVAL_SECONDS = 0.02
HEAD_NODE_SCRIPT = """
import ray, sys
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False)
print(context.address_info["address"], flush=True)
sys.stdin.read()
"""


class LocalCluster:
    """The Ray cluster that `head_process` runs."""

    def __init__(self, head_process):
        self.head_process, self.address = head_process, head_process.stdout.readline().strip()

    def format_flags(self, worker_count):
        """Return the flags that run a command on this cluster."""
        return f"--workers {worker_count} --ray {self.address}"

    def list_workers(self):
        """Return the worker processes that descend from `head_process`."""
        descendants = psutil.Process(self.head_process.pid).children(recursive=True)
        return [process for process in descendants if "_Worker" in " ".join(process.cmdline())]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    environment = LOCAL_CLUSTER_ENVIRONMENT | {"RAY_USAGE_STATS_ENABLED": "0"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        with subprocess.Popen(
            [sys.executable, "-c", HEAD_NODE_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=tmp_path_factory.mktemp("ray"),
        ) as head_process:
            yield LocalCluster(head_process)


def run_edit(output_directory, flags=""):
    """Edit `photos/` into `output_directory`, and return the status, JSON lines and pixels."""
    with redirect_stdout(io.StringIO()) as stdout:
        status = main(f"edit photos -e fear --json -o {output_directory} {flags}".split())
    images = [Image.open(path) for path in sorted(Path(output_directory).glob("*.png"))]
    lines = [json.loads(line) for line in stdout.getvalue().splitlines()]
    return SimpleNamespace(status=status, lines=lines, pixels=np.stack(images))


@pytest.fixture(scope="module")
def interrupted_batch(cluster, tmp_path_factory):
    """Eight photos, one corrupt, edited in this process and on two workers, of which one is killed."""
    batch, is_finished = (
        SimpleNamespace(directory=tmp_path_factory.mktemp("batch")),
        threading.Event(),
    )

    def kill_worker_after_first_output():
        while not (output_paths := list(Path("distributed").glob("*.png"))):
            assert not is_finished.wait(POLL_INTERVAL_SECONDS)
        workers = cluster.list_workers()
        batch.worker_priorities = [worker.nice() for worker in workers]
        workers[0].kill()
        return len(output_paths)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor() as executor:
        patch.chdir(batch.directory)
        patch.setattr("emokgedit.cli.batch.BATCH_SIZE", 3)  # one batch a worker, and one queued
        Path("photos").mkdir()
        for index in range(8):
            pixels = (data.chelsea, data.coffee, data.rocket)[index % 3]()
            Image.fromarray(pixels[index:]).resize((160, 120)).save(f"photos/{index:02}.png")
        Path("photos/02.png").write_text("corrupt")
        batch.local = run_edit("local")
        output_count_at_kill = executor.submit(kill_worker_after_first_output)
        try:
            batch.distributed = run_edit("distributed", cluster.format_flags(2))
        finally:
            is_finished.set()
    assert output_count_at_kill.result() < 5  # the first two batches were still in progress
    return batch


def test_killed_worker_causes_no_missing_or_duplicate_json_line(interrupted_batch):
    actual, expected = (
        [(line["path"], line["prompt"]) for line in run.lines]
        for run in (interrupted_batch.distributed, interrupted_batch.local)
    )
    assert len(actual) == 7 and actual == expected


def test_distributed_pixels_equal_local_pixels(interrupted_batch):
    assert np.array_equal(interrupted_batch.distributed.pixels, interrupted_batch.local.pixels)


def test_corrupt_photo_on_worker_sets_exit_status(interrupted_batch):
    assert interrupted_batch.distributed.status == 1


def test_workers_run_at_normal_priority(interrupted_batch):
    assert interrupted_batch.worker_priorities == [psutil.Process().nice()] * 2


def test_distributed_evaluation_equals_local_evaluation(
    interrupted_batch, run_cli, cluster, monkeypatch
):
    monkeypatch.chdir(interrupted_batch.directory)
    monkeypatch.setattr("emokgedit.cli.evaluate.SCORING_BATCH_SIZE", 2)
    lines = interrupted_batch.distributed.lines[:3]  # one full and one partial batch
    Path("results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = f"evaluate results.jsonl --json --clip {SMALL_CLIP}"
    assert run_cli(f"{command} {cluster.format_flags(1)}")[:2] == run_cli(command)[:2]


def test_distributed_graph_equals_local_graph(run_cli, labelled_directory, cluster, monkeypatch):
    assert run_cli("kg build labelled -o local --cache local_cache")[0] == 0
    Path("shared_cache/v1").mkdir(parents=True)
    for name in ("texts", "readable"):
        Path("local_cache/v1", name).rename(Path("shared_cache/v1", name))
    # The patch applies only to this process, so all photos must be decoded on the workers.
    monkeypatch.setattr("emokgedit.training.feature_cache.read_photo", None)
    command = f"kg build labelled -o distributed --cache shared_cache {cluster.format_flags(2)}"
    assert run_cli(command)[0] == 0
    table_paths = list(Path("local").glob("*.csv*"))
    assert len(table_paths) > 1
    for path in table_paths:
        assert path.read_bytes() == Path("distributed", path.name).read_bytes()


def test_worker_error_is_printed_without_traceback(run_cli, cluster):
    command = f"edit in -e awe -o out --look in/cat.png {cluster.format_flags(2)}"
    status, _, stderr = run_cli(command)
    assert status == 1 and "Traceback" not in stderr
    assert stderr.splitlines()[-1].startswith("emokgedit: The look is not valid JSON")
