"""Label placement in the preview images."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from emokgedit.perception.visualisation import arrange_labels


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 300)), max_size=8))
def test_arranged_labels_are_inside_image_and_disjoint(corners):
    labels = arrange_labels([(x, y, x + 120, y + 18) for x, y in corners], 400, 300)
    assert all(right <= 400 and bottom <= 300 for *_, right, bottom in labels)
    for (left, top, right, bottom), other in combinations(labels, 2):
        assert right <= other[0] or other[2] <= left or bottom <= other[1] or other[3] <= top
