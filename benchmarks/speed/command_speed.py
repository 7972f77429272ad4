"""Cold time, warm time and peak memory of the subcommands and of the Python API."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from support import small_sdxl

from emokgedit.core.user_cache import get_cache_directory
from emokgedit.training.feature_cache import CACHE_VERSION

from ..common.console import add_filter_argument, create_parser
from .checkout import Checkout, RunMeasurement
from .workloads import add_workload_arguments, report_workloads

_MAX_REPEATED_SECONDS = 45  # start-up is negligible in a longer run, so it has no warm run
_TRAINING_COMMANDS = ("train solver", "train region", "train outline", "train judge", "kg build")


def list_commands(directory: Path, clip_model: str | None) -> dict[str, str]:
    """Return the worker commands for the photos in `directory`, by name."""
    photos = " ".join(f"photos/{path.name}" for path in (directory / "photos").iterdir())
    clip_option = f"--clip {clip_model}" if clip_model else ""
    commands = {
        "analyze": f"cli analyze {photos} --mask-dir masks",
        "cues": f"cli cues {photos} -e fear",
        "edit": f"cli edit {photos} -e fear -o out",
        "Editor.edit": "python photos python",
        "edit --json": f"cli edit {photos} -e fear -o scored --json",
        "evaluate": f"cli evaluate results.jsonl --report report.html {clip_option}",
    }
    if len(list(directory.glob("photos/*/*"))) == 1:
        return commands | {
            "kg stats": "cli kg stats",
            "kg export": "cli kg export -o graph.graphml",
            "tables": f"cli tables {photos} --checkpoint sdxl --steps 2 -o tables {clip_option}",
        }
    for name in _TRAINING_COMMANDS:  # the first one fills the feature cache for the others
        commands[name] = f"cli {name} photos --cache cache -o {name.split()[0]}"
    return commands | {"concepts": "cli concepts photos --cache cache"}


def write_command_inputs(directory: Path) -> None:
    """Write results.jsonl, a small checkpoint and a feature cache to `directory`."""
    with (directory / "results.jsonl").open("w") as results_file:
        for path in directory.glob("photos/*/*"):
            record = {"path": str(path), "output": f"out/{path.name}", "emotion": "fear"}
            print(json.dumps(record), file=results_file)
    small_sdxl.build_pipeline().save_pretrained(directory / "sdxl")
    # The lexicon's embeddings do not depend on the photos, so they come from the user's cache.
    relative_path = Path(f"v{CACHE_VERSION}", "texts")
    text_cache = get_cache_directory("features") / relative_path
    text_cache.mkdir(parents=True, exist_ok=True)
    (directory / "cache" / relative_path).parent.mkdir(parents=True)
    (directory / "cache" / relative_path).symlink_to(text_cache)


def measure_commands(
    directory: Path, name_pattern: re.Pattern[str], clip_model: str | None
) -> Iterator[tuple[str, RunMeasurement]]:
    """Run each command that matches `name_pattern` in `directory`, and yield its measurements."""
    write_command_inputs(directory)
    checkout, commands = Checkout(directory), list_commands(directory, clip_model)
    for name in filter(name_pattern.search, commands):
        yield name, checkout.measure_task(commands[name], _MAX_REPEATED_SECONDS)


def main() -> None:
    """Measure the selected commands on each workload, each in a new process."""
    parser = create_parser(__doc__)
    add_workload_arguments(parser)
    parser.add_argument("--clip", help="a smaller CLIP model for `evaluate` and `tables`")
    add_filter_argument(parser, "commands; `evaluate` reads the output of `edit`")
    arguments = parser.parse_args()
    report_workloads(
        arguments, partial(measure_commands, name_pattern=arguments.only, clip_model=arguments.clip)
    )
