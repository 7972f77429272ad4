"""The date tokens of output file names."""

from datetime import datetime

import pytest

from emokgedit.nodes.outputs import format_date


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("yyyy-MM-dd", "2026-03-07"),
        ("yy.M.d", "26.3.7"),
        ("hh_mm_ss/h_m_s", "14_05_09/14_5_9"),
        ("yyy T", "yyy T"),
    ],
)
def test_date_format_matches_front_end(pattern, expected):
    assert format_date(pattern, datetime(2026, 3, 7, 14, 5, 9)) == expected
