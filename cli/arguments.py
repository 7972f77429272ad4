"""The argument parser for all commands. It must not import torch, so that `--help` is fast."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..core.emotions import EMOTIONS, Target
from ..core.errors import EmoKGEditError
from ..pipeline.option_types import OptionGroup
from .option_flags import add_option_flag, add_option_flags, create_number_parser

_SDXL_HELP = "SDXL as a safetensors file, a diffusers directory or a hub id"
_CHECKPOINT_HELP = (
    f"{_SDXL_HELP}; or the directory or id of an editor such as FLUX.2 klein or Qwen-Image-Edit"
)
_PRECISIONS = ["fp16", "bf16", "fp32"]
_PRECISION_HELP = "default on a GPU: fp16 for SDXL, otherwise bf16"
_DEVICE_HELP = "such as cpu, cuda:1 or mps (default: the available accelerator)"
# These bounds only reject implausible values.
_MAX_WORKER_COUNT = 10**4
_MAX_PHOTOS_PER_EMOTION = 10**9
_USAGE_ERROR_STATUS = 2  # argparse's convention


class _Parser(ArgumentParser):
    """A parser that rejects empty paths and prints errors as one line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register("type", Path, lambda text: Path(_parse_non_empty_text(text)))

    def error(self, message: str) -> NoReturn:
        """Print `message` without the usage text, and exit."""
        self.exit(_USAGE_ERROR_STATUS, f"{self.prog}: {message}\n")


def build_parser() -> ArgumentParser:
    """Return the parser. Each command sets `handler` to the "module:function" that runs it."""
    parser = _Parser(
        prog="emokgedit", description="Change how a photo feels, and keep it the same photo."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_edit_options(_add_command(commands, "edit", "edit:edit_photos", "give photos an emotion"))

    analyze = _add_command(
        commands,
        "analyze",
        "analyze:analyze_photos",
        "print the objects and emotion scores of photos",
    )
    _add_photo_options(analyze)
    _add_output_options(analyze)

    cues = _add_command(
        commands, "cues", "cues:print_cues", "show the cues and the prompt, without editing"
    )
    _add_photo_options(cues)
    _add_cue_options(cues, emotion_required=True)

    _add_graph_commands(
        commands.add_parser("kg", help="build, inspect or export a knowledge graph")
    )

    train = _add_command(commands, "train", "train:train_head", "train a head on labelled photos")
    train.add_argument("head", choices=["solver", "region", "outline", "layers", "judge"])
    _add_dataset_options(train)
    train.add_argument(
        "--surveyed", type=Path, metavar="DIRECTORY", help="for layers: photos with masks and depth"
    )
    _add_recogniser_option(train)
    _add_overwrite_option(train)
    train.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="a directory for --heads",
    )

    concepts = _add_command(
        commands, "concepts", "train:print_concepts", "rank the objects that go with each emotion"
    )
    _add_dataset_options(concepts)
    concepts.add_argument("--json", action="store_true", help="one JSON line for each emotion")

    _add_check_options(
        _add_command(
            commands, "check", "check:check_checkpoint", "try a checkpoint on a few photos"
        )
    )
    _add_evaluate_options(
        _add_command(
            commands, "evaluate", "evaluate:evaluate_edits", "score edits as the paper does"
        )
    )
    _add_tables_options(
        _add_command(commands, "tables", "tables:run_experiments", "run the paper's experiments")
    )
    return parser


def _add_command(commands: Any, name: str, handler: str, description: str) -> ArgumentParser:
    """Add the subcommand `name` to `commands`, and return its parser."""
    command = commands.add_parser(name, help=description, description=description)
    command.set_defaults(handler=handler)
    return command


def _add_edit_options(edit: ArgumentParser) -> None:
    add_argument = edit.add_argument
    _add_photo_options(edit)
    add_argument(
        "-o",
        "--output",
        type=_parse_non_empty_text,
        required=True,
        metavar="FILE_OR_DIRECTORY",
        help="in a directory, a photo keeps its name",
    )
    _add_cue_options(edit, emotion_required=False)
    add_argument(
        "--each",
        type=_parse_targets,
        metavar="MOODS",
        help="an edit for each of these, such as calm,fear or all, and a sheet of them",
    )
    add_option_flags(edit, OptionGroup.RENDER)
    add_argument(
        "--save-look",
        type=Path,
        metavar="FILE",
        help="write one photo's look, as .json or as a .cube LUT",
    )
    add_argument("--resume", action="store_true", help="skip photos whose outputs are up to date")
    add_argument(
        "--keep-location", action="store_true", help="keep the GPS position (default: remove it)"
    )
    _add_output_options(edit)
    _add_ray_options(edit)
    _add_repaint_options(edit, required=False)


def _add_repaint_options(command: ArgumentParser, required: bool) -> None:
    group = command.add_argument_group("the repaint")
    group.add_argument(
        "--checkpoint", type=_parse_non_empty_text, required=required, help=_CHECKPOINT_HELP
    )
    group.add_argument("--precision", choices=_PRECISIONS, help=_PRECISION_HELP)
    add_option_flags(group, OptionGroup.REPAINT)


def _add_check_options(check: ArgumentParser) -> None:
    add_argument = check.add_argument
    add_argument("paths", nargs="*", type=Path, metavar="PHOTO", help="default: four samples")
    add_argument(
        "-o", "--output", type=Path, default=Path("emokgedit-check.png"), metavar="FILE.png"
    )
    add_argument(
        "-e", "--emotion", type=_parse_target, help="default: a different one for each photo"
    )
    add_option_flag(check, "mode")
    _add_overwrite_option(check)
    _add_repaint_options(check, required=True)
    _add_model_options(check)


def _add_evaluate_options(evaluate: ArgumentParser) -> None:
    add_argument = evaluate.add_argument
    add_argument("results", type=Path, metavar="RESULTS.jsonl", help="what `edit --json` prints")
    add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with the images"
    )
    add_argument("--json", action="store_true", help="one JSON line on stdout")
    add_argument("--device", type=_parse_non_empty_text, help=_DEVICE_HELP)
    _add_overwrite_option(evaluate)
    _add_metric_options(evaluate)
    _add_ray_options(evaluate)


def _add_tables_options(tables: ArgumentParser) -> None:
    add_argument = tables.add_argument
    add_argument("photos", type=Path, metavar="DIRECTORY", help="the photos to edit")
    add_argument("--checkpoint", type=_parse_non_empty_text, required=True, help=_SDXL_HELP)
    add_argument("--precision", choices=_PRECISIONS, help=_PRECISION_HELP)
    add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="use it again to resume",
    )
    add_option_flag(tables, "seed", default=0)
    add_option_flag(tables, "steps", default=0, help="for every run, to try it quickly")
    _add_model_options(tables)
    _add_metric_options(tables)


def _add_metric_options(command: ArgumentParser) -> None:
    add_argument = command.add_argument_group("the metrics' models").add_argument
    add_argument(
        "--clip",
        type=_parse_non_empty_text,
        metavar="ID",
        help="an open_clip model's hub id (default: OpenAI's ViT-L/14)",
    )
    add_argument(
        "--models",
        type=Path,
        metavar="DIRECTORY",
        help="contains EmotionCLIP, laion-aesthetic, places365 or heads/judge.safetensors",
    )


def _add_output_options(command: ArgumentParser) -> None:
    add_argument = command.add_argument
    add_argument(
        "--mask-dir", type=Path, metavar="DIRECTORY", help="write each region there as <stem>.png"
    )
    _add_overwrite_option(command)
    _add_recogniser_option(command)


def _add_overwrite_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--overwrite", action="store_true", help="replace existing files, whatever made them"
    )


def _add_recogniser_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--recogniser",
        choices=["large", "small"],
        default="small",
        help="for scores; large is a little more accurate, and downloads 3.5 GB once",
    )


def _add_ray_options(command: ArgumentParser) -> None:
    add_argument = command.add_argument_group("on several workers").add_argument
    add_argument(
        "--ray", nargs="?", const="", metavar="ADDRESS", help="use Ray, here or at this address"
    )
    add_argument(
        "--workers",
        type=create_number_parser(1, _MAX_WORKER_COUNT, int),
        metavar="N",
        help="default: one for each GPU, or else for each core",
    )


def _add_photo_options(command: ArgumentParser) -> None:
    add_argument = command.add_argument
    add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a photo, or a directory of photos"
    )
    add_argument("--json", action="store_true", help="one JSON line for each photo on stdout")
    add_option_flags(command.add_argument_group("the region"), OptionGroup.REGION)
    _add_model_options(command)


def _add_cue_options(command: ArgumentParser, emotion_required: bool) -> None:
    emotion_help = (
        f"one of {', '.join(EMOTIONS)}; a blend such as awe,fear:0.5; or a mood in your own words"
    )
    command.add_argument(
        "-e", "--emotion", type=_parse_target, required=emotion_required, help=emotion_help
    )
    group = command.add_argument_group("the cues")
    add_option_flags(group, OptionGroup.CUES)
    add_argument = group.add_argument
    add_argument("--cues", type=Path, metavar="CSV", help="your own cues")
    add_argument(
        "--language-model",
        type=_parse_non_empty_text,
        metavar="ID",
        help="a vision-language model that rewrites the repaint's prompt",
    )


def _add_model_options(command: ArgumentParser) -> None:
    add_argument = command.add_argument_group("models").add_argument
    add_argument("--graph", type=Path, metavar="DIRECTORY", help="a graph from `kg build`")
    add_argument("--heads", type=Path, metavar="DIRECTORY", help="heads from `train`")
    add_argument("--device", type=_parse_non_empty_text, help=_DEVICE_HELP)


def _add_dataset_options(command: ArgumentParser) -> None:
    command.add_argument(
        "photos",
        type=Path,
        metavar="DIRECTORY",
        help="one subdirectory of photos for each emotion, or EmoSet",
    )
    command.add_argument(
        "--cache",
        type=Path,
        metavar="DIRECTORY",
        help="for features (default: your cache directory)",
    )
    command.add_argument(
        "--per-emotion",
        type=create_number_parser(1, _MAX_PHOTOS_PER_EMOTION, int),
        metavar="N",
        help="use at most N photos of each",
    )
    command.add_argument(
        "--credit", default="", metavar="TEXT", help="the photos' source, to be recorded"
    )
    _add_model_options(command)


def _add_graph_commands(kg: ArgumentParser) -> None:
    commands = kg.add_subparsers(required=True, metavar="COMMAND")
    build = _add_command(
        commands, "build", "graph:build_graph_directory", "build a graph from labelled photos"
    )
    _add_dataset_options(build)
    build.add_argument("-o", "--output", type=Path, required=True, metavar="DIRECTORY")
    build.add_argument(
        "--gqa", type=Path, metavar="CSV", help="GQA's counts of attributes on objects"
    )
    build.add_argument(
        "--emoset", type=Path, metavar="CSV", help="EmoSet's counts of scenes and objects"
    )
    build.add_argument(
        "--language-model",
        type=_parse_non_empty_text,
        metavar="ID",
        help="a vision-language model that proposes further cues",
    )
    _add_overwrite_option(build)
    _add_ray_options(build)
    stats = _add_command(
        commands, "stats", "graph:print_graph_statistics", "count a graph's nodes and edges"
    )
    stats.add_argument("--json", action="store_true")
    export = _add_command(
        commands, "export", "graph:export_graph_file", "write a graph as GraphML or CSV"
    )
    export.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help=".graphml or .csv"
    )
    _add_overwrite_option(export)
    for command in (stats, export):
        command.add_argument(
            "--graph", type=Path, metavar="DIRECTORY", help="default: the shipped graph"
        )


def _parse_non_empty_text(text: str) -> str:
    """Return `text`, or raise `ArgumentTypeError` if it is blank.

    Otherwise, an unset shell variable would be parsed as "." or as no checkpoint.
    """
    if not text.strip():
        raise ArgumentTypeError(f"must not be empty, got {text!r}")
    return text


def _parse_target(text: str) -> Target:
    try:
        return Target.parse(text)
    except EmoKGEditError as error:
        raise ArgumentTypeError(str(error)) from error


def _parse_targets(text: str) -> dict[str, Target]:
    """Parse `text`, a list of moods or "all", into targets keyed by output file name suffix."""
    moods = EMOTIONS if text.strip().lower() == "all" else map(str.strip, re.split("[,;]", text))
    targets = {
        "-".join(re.findall(r"\w+", mood.lower())): _parse_target(mood) for mood in moods if mood
    }
    if not targets:
        raise ArgumentTypeError(f"must name at least one mood, got {text!r}")
    return targets
