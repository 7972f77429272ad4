"""Declaring, validating and serialising the bounded parameters of a look and its effects."""

import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, Self

import torch
from torch import Tensor

from ..core.errors import EmoKGEditError

DECIMAL_PLACES = 4  # of a computed parameter, so that its JSON is short and reloads exactly

_SERIALISED_DECIMAL_PLACES = 6  # two extra digits for amounts scaled by the strength


def declare_amount(minimum: float = 0, maximum: float = 1) -> Any:
    """Return a dataclass field in `minimum..maximum`, 0 by default and scaled by the strength."""
    return field(default=0.0, metadata={"range": (minimum, maximum), "is_amount": True})


def declare_number(default: float, minimum: float = 0, maximum: float = 1) -> Any:
    """Return a dataclass field in `minimum..maximum` that is not scaled by the strength."""
    return field(default=default, metadata={"range": (minimum, maximum), "is_amount": False})


def declare_colour(default: str) -> Any:
    """Return a dataclass field for a colour in the form "#rrggbb"."""
    return field(default=default, metadata={"range": None, "is_amount": False})


def parse_hex_colour(code: str) -> Tensor:
    """Convert `code` in the form "#rrggbb" to sRGB [3, 1, 1] in 0..1."""
    return torch.tensor(list(bytes.fromhex(code[1:]))).view(3, 1, 1) / 255


def format_hex_colour(colour: Tensor) -> str:
    """Convert `colour`, three sRGB values in 0..1, to the form "#rrggbb"."""
    return "#" + bytes(colour.flatten().mul(255).round().clamp(0, 255).int().tolist()).hex()


@dataclass(frozen=True)
class Parameters:
    """The base class of dataclasses whose fields come from the `declare_*` functions."""

    @classmethod
    def get_fields(cls) -> dict[str, Field[Any]]:
        """Return the declared parameter fields by name."""
        return {parameter.name: parameter for parameter in fields(cls) if parameter.metadata}

    @classmethod
    def get_amount_names(cls) -> list[str]:
        """Return the names of the parameters that the strength scales, in declaration order."""
        return [
            name for name, parameter in cls.get_fields().items() if parameter.metadata["is_amount"]
        ]

    @classmethod
    def create_clamped(cls, values: Mapping[str, Any]) -> Self:
        """Create an instance from computed `values`, each rounded and clamped to its range."""

        def clamp_value(name: str, value: Any) -> Any:
            bounds = cls.get_fields()[name].metadata["range"]
            return round(min(max(value, bounds[0]), bounds[1]), DECIMAL_PLACES) if bounds else value

        return cls(**{name: clamp_value(name, value) for name, value in values.items()})

    @classmethod
    def create_validated(cls, values: Mapping[str, Any], label: str) -> Self:
        """Create an instance from user-supplied `values`. `label` names it in error messages.

        Raise `EmoKGEditError` for an unknown name, an out-of-range number or a malformed colour.
        """
        for name, value in values.items():
            if name not in cls.get_fields():
                raise EmoKGEditError(f"The {label} has an unknown setting, {name!r}.")
            if bounds := cls.get_fields()[name].metadata["range"]:
                expected = "from {} to {}".format(*bounds)
                is_valid = type(value) in (int, float) and bounds[0] <= value <= bounds[1]
            else:
                expected = 'a colour such as "#ff8800"'
                is_valid = isinstance(value, str) and re.fullmatch("#[0-9a-fA-F]{6}", value)
            if not is_valid:
                raise EmoKGEditError(f"The {label}'s {name} must be {expected}, not {value!r}.")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Return the parameters by name, with numbers rounded for JSON."""
        values = {name: getattr(self, name) for name in self.get_fields()}
        return {
            name: value if isinstance(value, str) else round(value, _SERIALISED_DECIMAL_PLACES)
            for name, value in values.items()
        }

    def scale_amounts(self, strength: float) -> Self:
        """Return a copy with each amount multiplied by `strength`."""
        amounts = {name: getattr(self, name) * strength for name in self.get_amount_names()}
        return replace(self, **amounts)

    @property
    def max_amount(self) -> float:
        """The largest absolute value of any amount."""
        return max((abs(getattr(self, name)) for name in self.get_amount_names()), default=0.0)
