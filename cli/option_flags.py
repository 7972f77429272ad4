"""Command line flags derived from `EditOptions`."""

from argparse import ArgumentParser, ArgumentTypeError, _ArgumentGroup
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..pipeline.option_types import (
    BooleanOption,
    ChoiceOption,
    FileOption,
    MatchOption,
    NumberOption,
    OptionGroup,
    PhotoOption,
    PhrasesOption,
    TextOption,
)
from ..pipeline.options import OPTIONS, EditOptions, list_options


def add_option_flags(parser: ArgumentParser | _ArgumentGroup, group: OptionGroup) -> None:
    """Add a flag to `parser` for each option in `group`."""
    for name in list_options(group):
        add_option_flag(parser, name)


def add_option_flag(parser: ArgumentParser | _ArgumentGroup, name: str, **overrides: Any) -> None:
    """Add the flag for the option `name` to `parser`. An omitted flag is parsed as None."""
    option, default = OPTIONS[name], getattr(EditOptions, name)
    settings: dict[str, Any]
    match option:
        case NumberOption(minimum=minimum, maximum=maximum):
            settings = {"type": create_number_parser(minimum, maximum, option.number_type)}
            settings["metavar"] = "N" if option.number_type is int else "X"
        case BooleanOption() | MatchOption():
            settings = {"action": "store_const", "const": True}
        case ChoiceOption(choices=choices):
            settings = {"choices": choices}
        case TextOption():
            settings = {"metavar": "TEXT"}
        case PhrasesOption():
            settings = {"metavar": "WORDS"}
        case FileOption():
            settings = {"type": Path, "metavar": "PHOTO" if type(option) is PhotoOption else "FILE"}
        case _:
            raise TypeError(f"The option {name} has no flag: its type is {type(option).__name__}.")
    settings["help"] = option.help.replace("%", "%%") + (f" Default: {default}." if default else "")
    parser.add_argument(f"--{name.replace('_', '-')}", **settings | overrides)


def create_number_parser(
    minimum: float, maximum: float, number_type: type = float
) -> Callable[[str], float]:
    """Return an argparse type that accepts a `number_type` in `minimum..maximum`."""

    def parse_number(text: str) -> float:
        if not minimum <= (value := number_type(text)) <= maximum:
            raise ArgumentTypeError(f"must be from {minimum} to {maximum}, got {text}")
        return value

    parse_number.__name__ = number_type.__name__  # used in argparse's "invalid value" error
    return parse_number
