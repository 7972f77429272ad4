"""Detection and removal of geographic positions in free text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emokgedit.photos.position_text import PositionFilter


@given(st.floats(-89, 89), st.floats(2, 179), st.sampled_from([" ", ", ", ";", "|", "\n"]))
def test_every_notation_is_removed_between_other_words(latitude, longitude, separator):
    y, x = f"{latitude:.5f}", f"{longitude:.5f}"
    degrees, minutes = int(abs(latitude)), abs(latitude) % 1 * 59
    for position in (
        f"geo:lat={y}{separator}geo:lon={x}",
        f"GEO:LONG={x}",
        f"geo:{y},{x},35;u=10",
        f"{y}, {x}",
        f"Lat: {y} Long: {x}",
        f"exif:GPSLatitude={y}",
        f"{abs(latitude):.4f}° S, {x}° E",
        f"{degrees}°{int(minutes)}'30.2\"N 2°17'40\"E",
        f"{degrees} deg {int(minutes)}' 30.24\" N",
        f"N {degrees}° {minutes:.3f} E 002° 17.670",
        f"{degrees},{minutes:.4f}N",
        f"{latitude:+08.4f}{longitude:+09.4f}/",
        f"https://www.google.com/maps/@{y},{x},17z",
        f"https://www.openstreetmap.org/#map=17/{y}/{x}",
        "https://maps.app.goo.gl/AbC123",
        "8FW4V75V+8Q",
    ):
        text = separator.join(("cat", position, "dog"))
        assert PositionFilter().filter_text(text) == f"cat{separator}dog", position


@pytest.mark.parametrize(
    "text",
    [
        "geotagged; geo:city=Paris",
        "A long 2.5 hour walk at 20° N wind, 360° view",
        "Dell Latitude 5400, f/2.8, 1/250 s, 24.0-70.0 mm, v1.2.3456",
        "0.512345, 0.443210",
        pytest.param("lat" + " " * 20_000, id="whitespace that must not backtrack"),
        "2024-05-01T12:30:45.123+02:00",
        "Sunset at the Louvre with 1,250.500 visitors",
        "Map data https://www.openstreetmap.org/copyright",
    ],
)
def test_text_without_a_position_is_unchanged(text):
    assert PositionFilter([48.8584], ["Louvre"]).filter_text(text) == text


def test_sublocation_is_removed_from_a_hierarchical_keyword():
    assert PositionFilter([], ["Louvre"]).filter_text("France|Paris|Louvre") == "France|Paris"


@pytest.mark.parametrize(
    "position", ["geohash:u09tunq", "UTM 31U 448252 5411955", "MGRS 31UDQ4825211955"]
)
def test_grid_reference_is_removed(position):
    assert PositionFilter().filter_text(f"tower, {position}") == "tower"


def test_unlabelled_pair_with_three_decimals_is_unchanged():
    caption = "They finish in 9.790, 9.800 s"
    assert PositionFilter().filter_text(caption) == caption
