"""The exception for user errors, and the argument validators that raise it."""

import re
import reprlib
from numbers import Real
from types import UnionType


class EmoKGEditError(ValueError):
    """A user error, such as invalid input or configuration. The message states the cause."""


def check_type(name: str, value: object, expected: type | UnionType, description: str) -> None:
    """Raise `EmoKGEditError` unless the argument `name` has a `value` of type `expected`."""
    if not isinstance(value, expected):
        raise EmoKGEditError(f"`{name}` must be {description}, got {reprlib.repr(value)}.")


def check_range(name: str, value: float, minimum: float, maximum: float) -> float:
    """Return `value`, or raise `EmoKGEditError` unless it is a number in `minimum..maximum`."""
    check_type(name, value, Real, "a number")
    if not minimum <= value <= maximum:
        raise EmoKGEditError(f"The {name} must be from {minimum} to {maximum}, got {value}.")
    return value


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` is an allocation failure.

    The message is matched too, because PyTorch and libvips raise generic exception types.
    """
    return isinstance(error, MemoryError) or bool(
        re.search("out of memory|allocate memory|not enough memory", str(error))
    )
