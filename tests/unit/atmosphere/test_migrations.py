"""Loading saved looks of each format version."""

import json

import pytest

from emokgedit.atmosphere.effects import EFFECTS
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.migrations import migrate_look


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_version_is_saved_as_version_3_with_all_its_values(fixtures_directory, version):
    text = (fixtures_directory / f"look_v{version}.json").read_text()
    look = Look.from_json(Look.from_json(text).to_json())
    assert json.loads(look.to_json()).items() >= (json.loads(text) | {"version": 3}).items()


def test_version_3_round_trip_preserves_every_key_and_effect(fixtures_directory):
    path = fixtures_directory / "look_v3.json"
    look = Look.from_file(path)
    assert [type(effect) for effect in look.effects] == list(EFFECTS.values())
    assert json.loads(look.to_json()) == json.loads(path.read_text())


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"version": 1}, {"dark_skin": 0}),
        ({"version": 2, "dark_skin": 0.5}, {"dark_skin": 0.5}),
        ({"version": 3}, {}),
    ],
)
def test_dark_skin_defaults_to_zero_before_version_3(document, expected):
    assert migrate_look(document) == expected
