"""The value types from which `EditOptions` declares its options.

Each type validates a value. `cli/option_flags.py` converts it to a flag, and
`nodes/option_inputs.py` to a node input.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from numbers import Integral
from typing import Any

from ..core.emotions import Target
from ..core.errors import EmoKGEditError, check_range, check_type
from ..core.grammar import split_words


class OptionGroup(Enum):
    """A group of options. The group determines which CLI commands accept an option's flag."""

    REGION = auto()  # analyze, cues and edit
    CUES = auto()  # cues and edit
    RENDER = auto()  # edit
    REPAINT = auto()  # check and edit


@dataclass(frozen=True)
class Option:
    """An option's declaration. This base class accepts any value, and has no flag or node input."""

    group: OptionGroup | None = None
    help: str = ""
    _: KW_ONLY
    is_advanced: bool = False  # the nodes hide it until the user shows the advanced inputs
    is_recorded: bool = True  # in the XMP record, which takes only numbers, booleans and choices

    def validate(self, name: str, value: Any) -> Any:
        """Return `value` in its normalised form, or raise `EmoKGEditError`."""
        return value


@dataclass(frozen=True, kw_only=True)
class NumberOption(Option):
    """A number in `minimum..maximum`. It is an integer if `step` is 1."""

    minimum: float = 0
    maximum: float
    step: float = 1  # of the node's widget

    @property
    def number_type(self) -> type[int | float]:
        """`int` if `step` is 1, otherwise `float`."""
        return int if self.step == 1 else float

    def validate(self, name: str, value: Any) -> float:
        """Return `value` as `number_type`. Raise `EmoKGEditError` if it is out of range."""
        return self.number_type(check_range(name, value, self.minimum, self.maximum))


class CountOption(NumberOption):
    """An integer option that rejects a float instead of truncating it."""

    def validate(self, name: str, value: Any) -> float:
        """Return `value`. Raise `EmoKGEditError` unless it is an integer in range."""
        check_type(name, value, Integral, "an integer")
        return super().validate(name, value)


class BooleanOption(Option):
    """A boolean option that defaults to False."""

    def validate(self, name: str, value: Any) -> bool:
        """Return `value` converted to `bool`."""
        return bool(value)


@dataclass(frozen=True, kw_only=True)
class ChoiceOption(Option):
    """An option whose value is one of the strings in `choices`."""

    choices: tuple[str, ...]

    def validate(self, name: str, value: Any) -> str:
        """Return `value`. Raise `EmoKGEditError` unless it is a string in `choices`."""
        check_type(name, value, str, "a string")
        if value not in self.choices:
            raise EmoKGEditError(
                f"Unknown {name} {value!r}. Choose from {', '.join(self.choices)}."
            )
        return value


class TextOption(Option):
    """A free-text option. None is converted to "", and whitespace is collapsed to single spaces."""

    def validate(self, name: str, value: Any) -> str:
        """Return `value` normalised. Raise `EmoKGEditError` unless it is a string or None."""
        check_type(name, value, str | None, "a string")
        return " ".join((value or "").split())


class PhrasesOption(Option):
    """Lower-case phrases, from a list or from text separated by commas, semicolons or newlines."""

    def validate(self, name: str, value: Any) -> tuple[str, ...]:
        """Split `value` into lower-case phrases. Raise `EmoKGEditError` for a non-string item."""
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        items = [*value] if is_list else [value or ""]
        for item in items:
            check_type(name, item, str, "a string or a list of strings")
        phrases = re.split("[,;\n]", ",".join(map(str, items)).lower())
        return tuple(" ".join(phrase.split()) for phrase in phrases if split_words(phrase))


class EmotionOption(Option):
    """An emotion, a blend or a mood. Each interface defines its own input for it."""

    def validate(self, name: str, value: Any) -> Target | None:
        """Return `value` as a `Target` or None. Raise `EmoKGEditError` if it cannot be parsed."""
        check_type(name, value, str | Target | None, 'a string such as "awe, fear:0.5"')
        return Target.parse(value) if isinstance(value, str) else value


class MatchOption(Option):
    """An option that takes a `Match`. Its CLI flag and node input are booleans that request one."""

    def validate(self, name: str, value: Any) -> Any:
        """Return `value`, or None if falsy. Raise `EmoKGEditError` if it is not a `Match`."""
        if not value:
            return None
        from ..atmosphere.match import Match  # deferred: torch would slow down `--help`

        check_type(name, value, Match, "the result of Editor.match")
        return value


class FileOption(Option):
    """A value that the command line reads from a file. The resume key holds the file's digest."""


class MaskOption(FileOption):
    """A mask option. The mask is validated when it is opened."""


class DepthOption(MaskOption):
    """A depth map option, whose node input has the type IMAGE."""


class PhotoOption(FileOption):
    """A reference photo option. The photo is validated when it is opened."""


class LookOption(FileOption):
    """An option that takes a `Look` or the path of a saved look."""

    def validate(self, name: str, value: Any) -> Any:
        """Return `value`. Raise `EmoKGEditError` unless it is a `Look`, a path or None."""
        if value is None:
            return None
        from ..atmosphere.look import Look  # deferred: torch would slow down `--help`

        check_type(name, value, Look | str | os.PathLike, "a Look or a path")
        return value
