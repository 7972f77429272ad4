"""Migrating a saved look to the current format on load. No other module checks its version."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import EmoKGEditError

FORMAT_VERSION = 3


def migrate_look(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parsed JSON `document` in the current format, without its "version" key."""
    values = dict(document)
    version = values.pop("version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise EmoKGEditError(
            f"The look has version {version!r}; this release reads 1 to {FORMAT_VERSION}."
        )
    # `dark_skin` is the only parameter added since version 1 whose default changes the result.
    return {"dark_skin": 0.0} | values if version < 3 else values
