"""The overwrite and resume keys of the `edit` command."""

from pathlib import Path

import pytest

from emokgedit.cli.arguments import build_parser
from emokgedit.cli.outputs import PhotoOutputs
from emokgedit.pipeline.option_types import (
    BooleanOption,
    ChoiceOption,
    FileOption,
    MatchOption,
    NumberOption,
)
from emokgedit.pipeline.options import OPTIONS

MULTIPLE_FLAGS = (
    "-e awe,fear:0.5 --strength 0.5 --seed 7 --ban fog --mode paper --steps 4 --guidance 3 "
    "--feather 0.01 --spare-people --mask mask.png --keep-location --checkpoint org/sdxl"
)
# `emotion` has no group, because its flag is not derived from its declaration.
OPTIONS_WITH_FLAG = ["emotion", *(name for name, option in OPTIONS.items() if option.group)]


@pytest.fixture(scope="module")
def parser():
    return build_parser()


@pytest.fixture
def get_writer(parser, tmp_path, monkeypatch):
    """Return a function from the flags of `edit` and an output role to that output's writer."""
    monkeypatch.chdir(tmp_path)
    Path("mask.png").write_bytes(b"mask")

    def get_role_writer(flags, role="output"):
        arguments = parser.parse_args(f"edit a.jpg -o out --mask-dir masks {flags}".split())
        return PhotoOutputs(arguments).list_files(Path("a.jpg"), "photo digest")[role].writer

    return get_role_writer


def format_non_default_flag(name):
    """Return the flag of the option `name` with a value other than its default."""
    match OPTIONS[name]:
        case BooleanOption() | MatchOption():
            value = ""
        case NumberOption(maximum=maximum):
            value = maximum // 2 or maximum / 2
        case ChoiceOption(choices=choices):
            value = choices[-1]
        case FileOption():
            value = "mask.png"
        case _:
            value = "fear"
    return f"--{name.replace('_', '-')} {value}"


# Existing outputs store these digests. If one changes, those outputs can no longer be resumed.
@pytest.mark.parametrize(
    ("flags", "role", "expected"),
    [
        ("-e awe", "output", "f76695f77747bdf95ce41ab36245830a466bedd316341454662bfa7a46b5f546"),
        ("-e awe", "mask_dir", "f6c37dd2c7b55a8bb87230a0ac33c3651704e207a7752210aa4c67e94662900b"),
        (
            MULTIPLE_FLAGS,
            "output",
            "b617b641ac94910e15113f07a8ddd2c5990874f301fdfdde205e78cb422e90af",
        ),
        (
            MULTIPLE_FLAGS,
            "mask_dir",
            "11805709196fa2328344118c56b7bbc673d28fab06ed67b455a4a9b719547bda",
        ),
        (
            "--each calm,fear",
            "output calm",
            "7259c5f1ab23c0be4fd2da2fa2e8c57b1c2ce1a654f2cb5512a04e4cbc686bd3",
        ),
        (
            "--each calm,fear",
            "sheet",
            "396aba4cb30d83369752aa57e0dd9d7f3155d96555df5ce0b61759598cf6e63f",
        ),
    ],
    ids=["default", "default mask", "flags", "flags mask", "each", "each sheet"],
)
def test_settings_digest_equals_stored_value(get_writer, flags, role, expected):
    assert get_writer(flags, role).settings == expected


def test_revision_digest_equals_stored_value(get_writer, monkeypatch):
    monkeypatch.setattr("emokgedit.cli.outputs.__version__", "0.8.0")
    expected = "be029a3e7408173818a31b614f4a1bd20577f71acd6f41364977925588abad5e"
    assert get_writer(MULTIPLE_FLAGS).revision == expected


@pytest.mark.parametrize("name", OPTIONS_WITH_FLAG)
def test_option_flag_changes_settings_and_revision(get_writer, name):
    default_writer = get_writer("-e awe")
    writer = get_writer(f"-e awe {format_non_default_flag(name)}")
    assert writer.settings != default_writer.settings
    assert writer.revision != default_writer.revision
