"""Runs and measures a checkout of the pack in a new Python process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

from ..common.measurement import parse_peak_memory

_REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
_WORKER_PATH = Path(__file__).resolve().with_name("_worker.py")


class RunMeasurement(NamedTuple):
    """The run times and the peak memory of one command or node."""

    cold_seconds: float  # the first run; for a command, from the start of its process
    warm_seconds: float | None  # a later run in the same process
    peak_bytes: int


class Checkout:
    """A copy of the repository, which child processes in `working_directory` import."""

    def __init__(self, working_directory: Path, root: Path = _REPOSITORY_ROOT) -> None:
        # The root cannot be on sys.path, so a symbolic link gives it the package's name.
        import_directory = Path(tempfile.mkdtemp(dir=working_directory))
        (import_directory / "emokgedit").symlink_to(root.resolve())
        self.working_directory = working_directory
        self.environment = os.environ | {
            "PYTHONPATH": str(import_directory),
            "PYTHONDONTWRITEBYTECODE": "",  # an installation has cached bytecode
        }

    def run_python(self, *arguments: str, **variables: str) -> str:
        """Run Python with `arguments` and the environment `variables`, and return its stdout."""
        process = subprocess.run(
            [sys.executable, "-P", *arguments],
            cwd=self.working_directory,
            env=self.environment | variables,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            sys.exit(f"{arguments} exited with status {process.returncode}:\n{process.stderr}")
        return process.stdout

    def measure_task(self, command: str, max_repeated_seconds: float = 0) -> RunMeasurement:
        """Run `command`, a task of _worker.py with its arguments, and return its measurements.

        A warm run follows if the cold run takes less than `max_repeated_seconds`.
        """
        start_time = time.time()
        deadline = str(start_time + max_repeated_seconds)
        stdout = self.run_python(str(_WORKER_PATH), *command.split(), WARM_RUN_DEADLINE=deadline)
        end_time, warm_seconds, process_status = json.loads(stdout.splitlines()[-1])
        return RunMeasurement(
            end_time - start_time, warm_seconds, parse_peak_memory(process_status)
        )

    def start_perception_worker(self, recogniser: str) -> subprocess.Popen[str]:
        """Start a process that times perception with `recogniser` for each photo path on stdin."""
        return subprocess.Popen(
            [sys.executable, "-P", _WORKER_PATH, "perception", recogniser],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            text=True,
        )


def add_comparison_arguments(parser: ArgumentParser, repetition_count: int) -> None:
    """Add `--baseline` and `--repetitions`, whose default is `repetition_count`, to `parser`."""
    parser.add_argument("--baseline", type=Path, help="a checkout of 0.7.0 or later to compare")
    parser.add_argument(
        "--repetitions", type=int, default=repetition_count, help="runs for each median"
    )


def create_checkouts(working_directory: Path, baseline_root: Path | None) -> dict[str, Checkout]:
    """Return `Checkout`s by name: "current", and "baseline" if `baseline_root` is given."""
    checkouts = {"current": Checkout(working_directory)}
    if baseline_root:
        checkouts["baseline"] = Checkout(working_directory, baseline_root)
    return checkouts
